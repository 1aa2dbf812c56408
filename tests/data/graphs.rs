//! Edge lists, adjacency matrices and pose graphs.

use rmo::data::{Dataset, Graph, import};

use super::*;

fn read(text: &str, flags: &str, wanted: Wanted) -> Dataset {
    let (_folder, path) = written("graph.txt", text);
    load(&source(path, flags), wanted).unwrap_or_else(|e| panic!("{e} in:\n{text}")).dataset
}

fn edges(dataset: &Dataset) -> Vec<(u32, u32, f64)> {
    let Content::Graph(Graph { edges, .. }) = &dataset.content else { panic!("not a graph") };
    edges.iter().map(|edge| (edge.from, edge.to, edge.weight)).collect()
}

#[track_caller]
fn assert_text_refused(text: &str, wanted: Wanted, phrases: &[&str]) {
    let (_folder, path) = written("graph.txt", text);
    assert_refused(path, "", wanted, phrases);
}

#[test]
fn every_spelling_of_a_graph_gives_the_same_one() {
    let weighted = [
        "1 2 1.5\n1 3 -1\n2 4 2\n",
        "4 3\n1 2 1.5\n1 3 -1\n2 4 2\n",
        "\u{feff}4 3 \r\n1\t2  1.5\r\n\r\n1 3 -1\r\n2 4 2",
        "# Nodes: 4\n0\t1\t1.5\n0\t2\t-1\n1\t3\t2\n3\t3\t9\n",
        "My graph\nsource;target;weight\n1;2;1,5\n1;3;-1\n2;4;2\n",
        ",weight,source,target\n0,1.5,a,b\n1,-1,a,c\n2,2,b,d\n",
        "a b {'weight': 1.5}\na c {'weight': -1}\nb d {'weight': 2}\n",
        "1.0e+00 2.0e+00 1.5e+00\n1.0e+00 3.0e+00 -1e+00\n2.0e+00 4.0e+00 2e+00\n",
        "1 2 1.5\n2 1 1.5\n1 3 -1\n3 1 -1\n2 4 2\n4 2 2\n",
        "%%MatrixMarket matrix coordinate real symmetric\n4 4 3\n2 1 1.5\n3 1 -1\n4 2 2\n",
    ];
    let first = read(weighted[0], "", Wanted::Graph);
    assert_eq!(edges(&first), [(0, 1, 1.5), (0, 2, -1.0), (1, 3, 2.0)]);
    for text in weighted {
        assert_eq!(read(text, "", Wanted::Graph).hash(), first.hash(), "{text}");
    }
    for text in [
        "1 2\n2 3\n3 1\n",
        "3 3\n1 2\n2 3\n3 1\n",
        "a x\tb y\nb y\tc z\nc z\ta x\n",
        "i,j\n1,2\n2,3\n3,1\n",
    ] {
        let cycle = read(text, "", Wanted::Graph);
        assert_eq!(edges(&cycle), [(0, 1, 1.0), (1, 2, 1.0), (2, 0, 1.0)], "{text}");
        assert_ne!(cycle.hash(), first.hash());
    }
    assert_eq!(edges(&read("3 2\n1 2\n1 3\n", "--header 0", Wanted::Graph)).len(), 3);
}

#[test]
fn a_bad_line_of_an_edge_list_is_named() {
    let refused = |text, phrases| assert_text_refused(text, Wanted::Graph, phrases);
    refused("1 2 1\n2 3 x\n3 4 1\n4 5 1\n", &["line 2", "`x`"]);
    refused("a b n/a\nb c 1\nc d 2\n", &["line 1", "`n/a`"]);
    refused("source,target,weight\na,b,high\nb,c,1\nc,d,2\n", &["line 2", "`high`"]);
    refused("1 2 1\n2 3\n", &["line 2", "weight"]);
    refused("1 2\n3\n", &["line 2", "two nodes"]);
    refused("3 3\n1 2 1\n2 3 1\n", &["declares 3 edges", "2 follow"]);
    refused("3 2\n1 2 1\n2 4 1\n", &["line 3", "from 1 to 3"]);
    refused("4000000000 1\n1 2 1\n", &["4000000000 nodes"]);
    refused("1 1\n", &["edge"]);
}

#[test]
fn rotations_come_from_angles_and_quaternions() {
    let rotations = |text| match read(text, "", Wanted::Poses).content {
        Content::Poses(poses) => (poses.dimension, poses.rotations),
        other => panic!("{other:?}"),
    };
    let assert_near = |found: Vec<f64>, expected: &[f64]| {
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8), "{found:?}");
    };
    let (side, planar) =
        rotations("VERTEX_SE2 0 0 0 0\nEDGE_SE2 0 1 5 6 1.570796327 1 0 0 1 0 1\n");
    assert_eq!(side, 2);
    assert_near(planar, &[0.0, -1.0, 1.0, 0.0]);
    // A third of a turn about (1, 1, 1) takes x to y, y to z and z to x.
    let (side, spatial) = rotations("EDGE_SE3:QUAT 7 3 1 2 3 0.5 0.5 0.5 0.5\n");
    assert_eq!(side, 3);
    assert_near(spatial, &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);

    let refused = |text, phrases| assert_text_refused(text, Wanted::Poses, phrases);
    refused("EDGE_SE2 0 1 0 0 1\nEDGE_SE2 1 2 0 0\n", &["line 2", "angle"]);
    refused("EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 2\n", &["line 1", "length 2"]);
    refused("1 2 1\n2 3 1\n", &["g2o"]);
}

#[test]
fn import_keeps_a_graph_its_lone_nodes_and_its_rotations() {
    for (text, wanted) in [
        ("5 2\n1 2 1.5\n4 2 -1\n", Wanted::Graph),
        ("cat\tmammal\ndog\tmammal\n", Wanted::Graph),
        ("EDGE_SE2 3 1 0 0 0.5\nEDGE_SE2 1 2 0 0 -1\n", Wanted::Poses),
    ] {
        let (folder, path) = written("graph.txt", text);
        let out = folder.path().join("graph.h5");
        import(&[path], &Source::default(), &out).unwrap();
        assert_eq!(loaded(out, "", wanted).dataset.content, read(text, "", wanted).content);
    }
}

#[test]
fn the_mammals_point_from_descendant_to_ancestor() {
    let Content::Graph(graph) = loaded("wordnet-mammals", "", Wanted::Graph).dataset.content else {
        panic!("not a graph")
    };
    assert_eq!((graph.nodes.len(), graph.edges.len()), (1182, 6542));
    let is_root = |node: u32| graph.nodes[node as usize].starts_with("mammal.");
    assert_eq!(graph.edges.iter().filter(|edge| is_root(edge.to)).count(), 1181);
    assert_refused("wordnet-mammals", "", Wanted::Vectors, &["a graph"]);
}
