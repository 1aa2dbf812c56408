//! `rmo data fetch` when things go wrong, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::*;

/// Fetches Kylberg from a server that sends `reply`, or nothing. Returns the message.
fn failure(reply: Option<&'static str>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        match reply {
            Some(reply) => stream.write_all(reply.as_bytes()).unwrap(),
            None => drop(stream.read(&mut [0])),
        }
    });
    let folder = tempfile::tempdir().unwrap();
    let timeout = if reply.is_some() { "60" } else { "1" };
    let mut fetch = rmo_data(folder.path());
    fetch.env("TMPDIR", folder.path()).args([
        "fetch",
        "kylberg",
        "--from",
        &url,
        "--timeout",
        timeout,
    ]);
    let message = printed(&mut fetch, 1);
    server.join().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "a file was left behind");
    assert_says(&message, &[&url, "c20_kylberg_traindata.npy"]);
    message
}

#[test]
fn a_cut_connection_leaves_nothing() {
    let message = failure(Some("HTTP/1.1 200 OK\r\nContent-Length: 512128\r\n\r\nhalf"));
    assert_says(&message, &["stopped after 4 bytes"]);
}

#[test]
fn a_wrong_hash_leaves_nothing() {
    assert_says(&failure(Some("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwrong")), &["SHA-256"]);
}

#[test]
fn a_missing_file_is_reported() {
    assert_says(&failure(Some("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")), &["404"]);
}

#[test]
fn a_silent_server_times_out() {
    assert_says(&failure(None), &["timeout"]);
}

#[test]
fn a_wrong_name_or_folder_is_bad_input() {
    let folder = tempfile::tempdir().unwrap();
    let fetch = |name| printed(rmo_data(folder.path()).args(["fetch", name, "--from", "."]), 2);
    assert_says(&fetch("kilberg"), &["Did you mean `kylberg`?"]);
    assert_says(&fetch("mnist"), &["train-images-idx3-ubyte.gz"]);
}

/// `rmo data fetch` from a server of ours that must not be reached, with only this proxy set.
fn through_proxy(variable: &str, address: &str) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let mut fetch = rmo_data(folder.path());
    for name in ["no_proxy", "http_proxy", "https_proxy", "all_proxy"] {
        fetch.env_remove(name).env_remove(name.to_uppercase());
    }
    fetch.env(variable, address).args(["fetch", "kylberg", "--timeout", "5", "--from", &url]);
    let message = printed(&mut fetch, 1);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "the proxy was bypassed");
    message
}

#[test]
fn a_configured_proxy_is_used_or_refused() {
    for (variable, scheme, first_byte) in
        [("http_proxy", "http", None), ("ALL_PROXY", "socks5", Some(5))]
    {
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("{scheme}://{}", proxy.local_addr().unwrap());
        let greeting = std::thread::spawn(move || {
            let mut byte = [0];
            proxy.accept().unwrap().0.read_exact(&mut byte).unwrap();
            byte[0]
        });
        through_proxy(variable, &address);
        let byte = greeting.join().unwrap();
        assert!(first_byte.map_or(byte.is_ascii_uppercase(), |first| byte == first));
    }
    let message = through_proxy("HTTP_PROXY", "gopher://me:secret@not a host");
    assert!(message.contains("HTTP_PROXY") && !message.contains("secret"), "{message}");
}

#[test]
fn fetch_keeps_a_file_that_rmo_did_not_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache/data/yaleb.h5");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, "precious").unwrap();
    let message = printed(rmo_data(folder.path()).args(["fetch", "yaleb", "--from", "."]), 2);
    assert_says(&message, &["yaleb.h5", "--force"]);
    assert_eq!(std::fs::read(path).unwrap(), b"precious");
}
