//! A file's bytes or text, gzipped or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::data::limits;
use crate::data::wording::quoted;

const GZIP: &[u8] = b"\x1f\x8b";

/// A file's name without its extension, or without both if the last is `.gz`.
pub fn stem(path: &Path) -> String {
    let is_gzip = path.extension().is_some_and(|extension| extension == "gz");
    let unpacked = if is_gzip { path.with_extension("") } else { path.into() };
    unpacked.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// `bytes`, unpacked if they are gzip.
pub fn unpacked<'a>(mut bytes: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let is_gzip = bytes.fill_buf()?.starts_with(GZIP);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) })
}

pub fn damaged(cause: io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the file is cut short".into(),
        io::ErrorKind::OutOfMemory => "it needs more memory than is available".into(),
        _ => format!("the file is damaged ({cause})"),
    }
}

/// Reads what follows an array, which makes a compressed stream verify its checksum.
pub fn expect_end(bytes: &mut dyn Read) -> Result<(), String> {
    match bytes.read(&mut [0]).map_err(damaged)? {
        0 => Ok(()),
        _ => Err("the file holds more than its header declares".into()),
    }
}

/// A file that can be read from its start any number of times, gzipped or not.
pub struct Input {
    pub path: PathBuf,
    /// The most bytes that it can yield.
    pub capacity: u64,
}

impl Input {
    pub fn new(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is a folder, a pipe or a device, not a file"));
        }
        let is_gzip = BufReader::new(File::open(path)?).fill_buf()?.starts_with(GZIP);
        let packing = if is_gzip { limits::MAX_COMPRESSION } else { 1 };
        Ok(Self { path: path.into(), capacity: metadata.len().saturating_mul(packing) })
    }

    pub fn bytes(&self) -> io::Result<Box<dyn Read>> {
        unpacked(BufReader::new(File::open(&self.path)?))
    }

    /// The first bytes: enough for any signature, and for the comments above an ARFF header.
    pub fn start(&self) -> Result<Vec<u8>, String> {
        const BYTES: u64 = 1 << 16;
        let mut start = Vec::new();
        self.bytes()
            .and_then(|bytes| bytes.take(BYTES).read_to_end(&mut start))
            .map_err(damaged)?;
        Ok(start)
    }

    /// All of the file, for the formats that have no header to go by.
    pub fn whole(&self) -> Result<Vec<u8>, String> {
        let too_long = || format!("the limit for this format is {} GiB", limits::MAX_FILE >> 30);
        if self.path.metadata().map_err(damaged)?.len() > limits::MAX_FILE {
            return Err(too_long());
        }
        let mut all = Vec::new();
        let mut bytes = self.bytes().map_err(damaged)?.take(limits::MAX_FILE + 1);
        bytes.read_to_end(&mut all).map_err(damaged)?;
        if bytes.limit() == 0 { Err(too_long()) } else { Ok(all) }
    }

    pub fn text(&self) -> Result<String, String> {
        let text = String::from_utf8(self.whole()?).ok().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| {
            "it is not HDF5, NumPy, MATLAB (v5 or later), IDX or UTF-8 text. Save a table as \
             \"CSV UTF-8\""
                .into()
        })
    }
}

/// The lines that have something before any `comment` mark, each with its number from 1.
pub fn lines(text: &str, comment: char) -> impl Iterator<Item = (usize, &str)> {
    let text = text.trim_start_matches('\u{feff}');
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let bare =
        text.split(ending).map(move |line| line.split(comment).next().unwrap_or(line).trim());
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}

/// The value of one word of a line, or an error that says `what` it should be.
pub fn parse<T: std::str::FromStr>(word: &str, what: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("{} is not {what}", quoted(word)))
}

/// Puts a line's number before a cause.
pub fn at_line(line: usize) -> impl Fn(String) -> String {
    move |cause| format!("line {line}: {cause}")
}
