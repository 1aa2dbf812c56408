//! Reads the observed entries of a matrix: (row, column, value) triplets such as ratings, a sparse
//! matrix, or a dense one in which NaN is unobserved.

use super::archive::Archive;
use super::choose::{self, Choice};
use super::labels::{self, Numbering};
use super::naming::{Meaning, Side};
use super::stored::{Kind, Stored};
use super::texts::Texts;
use super::wording::{NO_TEST_SPLIT, counted, list, quoted};
use super::{Entries, Entry, SampleAxis, Source, axis, holdout};
use crate::Result;

/// The arrays `row`, `column` and `value` of one split.
type Triplets<'a> = [&'a Stored; 3];

/// The entries of one split, whose rows and columns are still names.
struct Part {
    rows: Texts,
    columns: Texts,
    values: Vec<f64>,
}

/// The triplets in `group`, which is empty for the root or ends in a slash.
fn in_group<'a>(archive: &'a Archive, group: &str) -> Option<Triplets<'a>> {
    let find = |name| archive.find(&format!("{group}{name}"));
    Some([
        find("row")?,
        find("column").or_else(|| find("col"))?,
        find("value").or_else(|| find("data"))?,
    ])
}

/// The triplets in the group that `flag` names, or else in those that are named for a split.
fn on_side<'a>(archive: &'a Archive, flag: Option<&String>, is_test: bool) -> Vec<Triplets<'a>> {
    if let Some(group) = flag {
        return Vec::from_iter(in_group(archive, &format!("{group}/")));
    }
    let groups = archive.listed().filter_map(|array| array.name.strip_suffix("row"));
    let groups = groups.filter(|group| (Meaning::of(group).side == Side::Test) == is_test);
    groups.filter_map(|group| in_group(archive, group)).collect()
}

/// Whether `archive` holds triplets.
pub fn are_in(archive: &Archive, source: &Source) -> bool {
    !on_side(archive, source.x.as_ref(), false).is_empty()
}

/// The entries of an archive that has triplets. `second` is the file of `--test-data`.
pub fn of_triplets(
    archive: &Archive,
    second: Option<&Archive>,
    source: &Source,
    notices: &mut Vec<String>,
) -> Result<Entries> {
    let home = second.unwrap_or(archive);
    let mut tests = on_side(home, source.test_x.as_ref(), true);
    if second.is_some() && tests.is_empty() {
        tests = on_side(home, None, false);
    }
    let (train, test) = match (&on_side(archive, source.x.as_ref(), false)[..], &tests[..]) {
        (_, []) if second.is_some() || source.test_x.is_some() => {
            return Err(home.error("it holds no test triplets"));
        }
        (&[train], [] | [_]) => (train, tests.first().copied()),
        _ => {
            return Err(archive.error(
                "there are several sets of triplets. Name their groups with --x and --test-x",
            ));
        }
    };
    assemble(
        archive,
        listed(train, source)?,
        test.map(|test| listed(test, source)).transpose()?,
        source,
        notices,
    )
}

fn listed([row, column, value]: Triplets, source: &Source) -> Result<Part> {
    let names = if source.drop_missing { labels::names_or_gaps } else { labels::names };
    let (rows, columns, mut values) = (names(row)?, names(column)?, value.doubles()?);
    if rows.codes.len() != values.len() || columns.codes.len() != values.len() {
        return Err(value.error(format!("it must be as long as {row} and {column}")));
    }
    // An entry that lacks its place is left out like one that lacks its value.
    let places = values.iter_mut().zip(rows.iter().zip(columns.iter()));
    places
        .filter(|(_, (row, column))| row.is_empty() || column.is_empty())
        .for_each(|(value, _)| *value = f64::NAN);
    Ok(Part { rows, columns, values })
}

/// The observed entries of the chosen matrix; `None` if it is dense and has all of them.
///
/// The samples become the columns. Rows and columns are named by their numbers, from 1.
pub fn of_matrix(
    archive: &Archive,
    second: Option<&Archive>,
    source: &Source,
    notices: &mut Vec<String>,
) -> Result<Option<Entries>> {
    let mut train = choose::train(archive, source)?;
    let x = &train.x;
    let has_gaps = || Ok::<_, crate::Error>(x.numbers_along(0)?.iter().any(f64::is_nan));
    let is_matrix = x.kind == Kind::Numbers && x.shape.len() > 1;
    if !x.is_sparse() && (!is_matrix || source.drop_missing || !has_gaps()?) {
        return Ok(None);
    }
    let test = choose::test(archive, second, &mut train, source)?;
    let x = &train.x;
    let sample_axis = match source.sample_axis {
        // A sparse matrix that says nothing of samples is taken as its triplets would be.
        None if x.is_sparse() && train.y.is_none() && !x.samples_first => SampleAxis::Last,
        flag => axis::of_train(&train, test.as_ref(), flag)?,
    };
    let observed = if x.is_sparse() { "that it stores" } else { "that are not missing" };
    notices.push(format!("{}: the observed entries of {x} are those {observed}", x.file));
    // A test matrix of another shape, or beside labelled samples, has other samples.
    let test = test.filter(|Choice { x: other, .. }| {
        let holds_entries = other.shape == x.shape && train.y.is_none();
        if !holds_entries {
            notices.push(format!("{}: {other} has other samples, and is not used", other.file));
        }
        holds_entries
    });
    let test = test.map(|test| numbered(&test.x, sample_axis)).transpose()?;
    let entries = assemble(archive, numbered(x, sample_axis)?, test, source, notices)?;
    let lines = x.shape[sample_axis.index(x)] + sample_axis.sample(x).iter().product::<usize>();
    let empty = lines - entries.rows.len() - entries.columns.len();
    if empty > 0 {
        let empty = counted(empty, "row or column that has", "rows and columns that have");
        notices.push(format!("{}: left out {empty} no training entry", x.file));
    }
    Ok(Some(entries))
}

fn numbered(x: &Stored, sample_axis: SampleAxis) -> Result<Part> {
    let mut entries = match x.entries() {
        Some(entries) if sample_axis == SampleAxis::Last => entries?,
        Some(entries) => {
            entries?.into_iter().map(|e| Entry { row: e.column, column: e.row, ..e }).collect()
        }
        None => {
            let (values, width) = (
                x.numbers_along(sample_axis.index(x))?,
                sample_axis.sample(x).iter().product::<usize>(),
            );
            let entry = |(at, value): (usize, f64)| Entry {
                row: (at % width) as u32,
                column: (at / width) as u32,
                value: value * x.scale,
            };
            values.iter().enumerate().filter(|(_, value)| !value.is_nan()).map(entry).collect()
        }
    };
    // The order of storage differs between formats, and the hash must not.
    entries.sort_unstable_by_key(|entry| (entry.row, entry.column));
    Ok(Part {
        rows: Texts::of_keys(entries.iter().map(|e| e.row), |row| (u64::from(row) + 1).to_string()),
        columns: Texts::of_keys(entries.iter().map(|e| e.column), |column| {
            (u64::from(column) + 1).to_string()
        }),
        values: entries.iter().map(|entry| entry.value).collect(),
    })
}

/// Numbers the rows and columns, makes any test split, and leaves out what cannot be predicted.
fn assemble(
    archive: &Archive,
    train: Part,
    test: Option<Part>,
    source: &Source,
    notices: &mut Vec<String>,
) -> Result<Entries> {
    let mut note = |text: String| notices.push(format!("{}: {text}", archive.origin));
    let rows = Numbering::new(Some(&train.rows), test.as_ref().map(|test| &test.rows));
    let columns = Numbering::new(Some(&train.columns), test.as_ref().map(|test| &test.columns));
    let mut missing = 0;
    let mut entries = |part: Part| {
        let positions = rows.of(&part.rows).into_iter().zip(columns.of(&part.columns));
        let entry =
            |((row, column), value)| Entry { row: row as u32, column: column as u32, value };
        missing += part.values.iter().filter(|value| value.is_nan()).count();
        Vec::from_iter(positions.zip(part.values).map(entry).filter(|entry| !entry.value.is_nan()))
    };
    let (train, test) = (entries(train), test.map(entries).unwrap_or_default());
    let mut all = Entries { rows: rows.names, columns: columns.names, train, test };
    validate(&all).map_err(|cause| archive.error(cause))?;
    if missing > 0 {
        note(format!("left out {} with no value", counted(missing, "entry", "entries")));
    }

    match source.test_fraction {
        Some(_) if !all.test.is_empty() => {
            return Err(archive.error("it has a test split already, so leave out --test-fraction"));
        }
        Some(fraction) => {
            let strata: Vec<usize> = all.train.iter().map(|entry| entry.column as usize).collect();
            let halves = holdout::split(&strata, fraction, source.split_seed)
                .map_err(|e| archive.error(e))?;
            [all.train, all.test] =
                halves.map(|half| half.iter().map(|&at| all.train[at]).collect());
        }
        None if all.test.is_empty() => note(NO_TEST_SPLIT.into()),
        None => {}
    }
    leave_out_unseen(&mut all).into_iter().for_each(note);
    Ok(all)
}

fn validate(entries: &Entries) -> Result<(), String> {
    let place = |row: u32, column: u32| {
        let (row, column) = (&entries.rows[row as usize], &entries.columns[column as usize]);
        format!("row {} and column {}", quoted(row), quoted(column))
    };
    let all = || entries.train.iter().chain(&entries.test);
    let mut positions: Vec<_> = all().map(|entry| (entry.row, entry.column)).collect();
    positions.sort_unstable();
    if entries.train.is_empty() {
        Err("no entry is observed".into())
    } else if let Some(entry) = all().find(|entry| !entry.value.is_finite()) {
        Err(format!("the value at {} is not finite", place(entry.row, entry.column)))
    } else if let Some(&[(row, column), _]) = positions.windows(2).find(|pair| pair[0] == pair[1]) {
        Err(format!("{} have more than one value. Keep one", place(row, column)))
    } else {
        Ok(())
    }
}

/// Removes the rows and columns that have no training entry, and says which test entries go.
fn leave_out_unseen(all: &mut Entries) -> Vec<String> {
    type Index = fn(&mut Entry) -> &mut u32;
    let axes: [(_, Index, _); 2] = [
        (&mut all.rows, |entry| &mut entry.row, ["unseen row (user)", "unseen rows (users)"]),
        (
            &mut all.columns,
            |entry| &mut entry.column,
            ["unseen column (item)", "unseen columns (items)"],
        ),
    ];
    let mut notes = Vec::new();
    for (names, index, [one, many]) in axes {
        let mut is_seen = vec![false; names.len()];
        all.train.iter_mut().for_each(|entry| is_seen[*index(entry) as usize] = true);
        let (mut numbers, mut kept, mut unseen) = (Vec::new(), Vec::new(), Vec::new());
        for (name, &is_seen) in names.drain(..).zip(&is_seen) {
            numbers.push(kept.len() as u32);
            if is_seen { kept.push(name) } else { unseen.push(name) }
        }
        *names = kept;
        let before = all.test.len();
        all.test.retain_mut(|entry| is_seen[*index(entry) as usize]);
        for entry in all.train.iter_mut().chain(&mut all.test) {
            *index(entry) = numbers[*index(entry) as usize];
        }
        if all.test.len() < before {
            notes.push(format!(
                "left out {} that training lacks, with {}: {}",
                counted(unseen.len(), one, many),
                counted(before - all.test.len(), "test entry", "test entries"),
                list(unseen.iter().map(quoted))
            ));
        }
    }
    notes
}
