//! Recognises a file by its first bytes, and lists its arrays.

pub mod binary;
mod idx;
mod mat5;
pub mod matlab;
mod numpy;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use super::stored::Stored;
use super::table::{self, Request};
use super::{hdf5, layout, limits};

const GZIP: &[u8] = b"\x1f\x8b";
const NPY: &[u8] = b"\x93NUMPY";

/// What a file holds.
#[derive(Default)]
pub struct Archive {
    pub arrays: Vec<Stored>,
    /// How a table was read; `None` for any other file.
    pub table_notes: Option<Vec<String>>,
}

/// Lists the arrays in the file at `path`. `request` says how to read it if it is a table.
pub fn open(path: &Path, request: Request) -> Result<Archive, String> {
    let input = Input::new(path).map_err(|cause| cause.to_string())?;
    let mut start = Vec::new();
    input.bytes().and_then(|bytes| bytes.take(128).read_to_end(&mut start)).map_err(damaged)?;
    let arrays = if start.is_empty() {
        return Err("the file is empty".into());
    } else if hdf5::has_signature(path) {
        let contents = hdf5::open(path)?;
        layout::check_version(&contents.attributes)?;
        contents.arrays
    } else if start.starts_with(NPY) {
        vec![numpy::open_npy(input)?]
    } else if start.starts_with(b"PK\x03\x04") {
        numpy::open_npz(path)?
    } else if mat5::is_header(&start) {
        mat5::open(&input)?
    } else if idx::is_header(&start) {
        vec![idx::open(input)?]
    } else if start.starts_with(b"MATLAB") || start.starts_with(b"\x89HDF") {
        return Err("the file is cut short, damaged or packed with gzip".into());
    } else {
        return table::open(input.text()?, &stem(path), request);
    };
    Ok(Archive { arrays, table_notes: None })
}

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

fn damaged(cause: io::Error) -> String {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the file is cut short".into(),
        io::ErrorKind::OutOfMemory => "it needs more memory than is available".into(),
        _ => format!("the file is damaged ({cause})"),
    }
}

/// Reads what follows an array, which makes a compressed stream verify its checksum.
fn expect_end(bytes: &mut dyn Read) -> Result<(), String> {
    match bytes.read(&mut [0]).map_err(damaged)? {
        0 => Ok(()),
        _ => Err("the file holds more than its header declares".into()),
    }
}

/// A file that can be read from its start any number of times, gzipped or not.
pub struct Input {
    path: PathBuf,
    /// The most bytes that it can yield.
    room: u64,
}

impl Input {
    pub fn new(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is a folder, a pipe or a device, not a file"));
        }
        let is_gzip = BufReader::new(File::open(path)?).fill_buf()?.starts_with(GZIP);
        let packing = if is_gzip { limits::MAX_COMPRESSION } else { 1 };
        Ok(Self { path: path.into(), room: metadata.len().saturating_mul(packing) })
    }

    fn bytes(&self) -> io::Result<Box<dyn Read>> {
        unpacked(BufReader::new(File::open(&self.path)?))
    }

    /// All of the file, for the formats that have no header to go by.
    fn whole(&self) -> Result<Vec<u8>, String> {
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
