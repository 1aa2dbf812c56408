//! NumPy's `.npy` and `.npz` files.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use npyz::{DType, Endianness, NpyHeader, TypeChar};
use zip::ZipArchive;

use super::binary::{Class, Element};
use super::{Input, NPY, damaged, expect_end, stem};
use crate::data::limits;
use crate::data::stored::{Order, Stored};

/// Hands a reader at the start of one `.npy` stream to its argument.
type Visit<'a> = &'a mut dyn FnMut(&mut dyn Read) -> Result<(), String>;

/// The one array of a `.npy` file, named after the file.
pub fn open_npy(input: Input) -> Result<Stored, String> {
    let (name, room) = (stem(&input.path), input.room);
    array(&name, room, move |visit| visit(&mut input.bytes().map_err(damaged)?))
}

/// The arrays of a `.npz` file.
pub fn open_npz(path: &Path) -> Result<Vec<Stored>, String> {
    let broken = |cause: zip::result::ZipError| damaged(cause.into());
    let file = File::open(path).map_err(damaged)?;
    let most = file.metadata().map_err(damaged)?.len().saturating_mul(limits::MAX_COMPRESSION);
    let zip = Rc::new(RefCell::new(ZipArchive::new(BufReader::new(file)).map_err(broken)?));
    let mut arrays = Vec::new();
    let members = zip.borrow().len();
    for index in 0..members {
        let (name, size) = {
            let mut zip = zip.borrow_mut();
            let member = zip.by_index_raw(index).map_err(broken)?;
            (String::from_utf8_lossy(member.name_raw()).into_owned(), member.size())
        };
        if let Some(name) = name.strip_suffix(".npy") {
            let zip = Rc::clone(&zip);
            let stream =
                move |visit: Visit| visit(&mut zip.borrow_mut().by_index(index).map_err(broken)?);
            arrays.push(array(name, size.min(most), stream)?);
        }
    }
    if arrays.is_empty() {
        return Err(
            "a zip file with no NumPy arrays in it. Save a workbook as \"CSV UTF-8\"".into()
        );
    }
    Ok(arrays)
}

fn array(
    name: &str,
    room: u64,
    stream: impl Fn(Visit) -> Result<(), String> + 'static,
) -> Result<Stored, String> {
    let found = after_header(&stream, |header, _| Ok(header))?;
    let shape: Vec<usize> = found.shape().iter().map(|&length| length as usize).collect();
    let element = match element(&found.dtype()) {
        Ok(element) => element,
        Err(holds) => return Ok(Stored::other(name, shape, holds)),
    };
    let mut array = Stored::new(name, shape.clone(), element.kind(), move || {
        after_header(&stream, |_, bytes| {
            let cells = element.read(bytes, &shape, room)?;
            expect_end(bytes).map(|()| cells)
        })
    });
    if found.order() == npyz::Order::Fortran {
        array.order = Order::ColumnMajor;
    }
    Ok(array)
}

/// Starts `stream`, parses its header and lets `then` read on.
fn after_header<T>(
    stream: &impl Fn(Visit) -> Result<(), String>,
    then: impl Fn(NpyHeader, &mut dyn Read) -> Result<T, String>,
) -> Result<T, String> {
    let mut result = Err(String::new());
    stream(&mut |bytes| {
        result = then(header(bytes).map_err(damaged)?, bytes);
        Ok(())
    })?;
    result
}

fn header(bytes: &mut dyn Read) -> io::Result<NpyHeader> {
    /// NumPy refuses a longer header too.
    const LONGEST: u32 = 10_000;
    let mut header = vec![0; NPY.len() + 2];
    bytes.read_exact(&mut header)?;
    let mut length = [0; 4];
    let field = &mut length[..if header[NPY.len()] == 1 { 2 } else { 4 }];
    bytes.read_exact(field)?;
    header.extend_from_slice(field);
    let (text_start, length) = (header.len(), u32::from_le_bytes(length));
    if length > LONGEST {
        return Err(io::Error::other("its header is too long"));
    }
    header.resize(text_start + length as usize, 0);
    bytes.read_exact(&mut header[text_start..])?;
    // Python 2 wrote shapes as `(514L, 1024L)`, which the parser does not take.
    for at in text_start + 1..header.len() {
        if header[at] == b'L' && header[at - 1].is_ascii_digit() {
            header[at] = b' ';
        }
    }
    NpyHeader::from_reader(&header[..]).map_err(|_| io::Error::other("its header is not NumPy's"))
}

fn element(dtype: &DType) -> Result<Element, &'static str> {
    let DType::Plain(plain) = dtype else {
        return Err("records; save each field as an array of its own");
    };
    let class = match plain.type_char() {
        TypeChar::Bool | TypeChar::Uint => Class::Unsigned,
        TypeChar::Int => Class::Signed,
        TypeChar::Float => Class::Float,
        TypeChar::ByteStr => Class::Utf8,
        TypeChar::UnicodeStr => Class::Utf32,
        TypeChar::Complex => return Err("complex numbers"),
        TypeChar::Object => {
            return Err("pickled objects; convert them with .astype(float) or .astype(str)");
        }
        _ => return Err("times or raw bytes"),
    };
    let size = plain.num_bytes().unwrap_or(0);
    Ok(Element { class, size, big_endian: plain.endianness() == Endianness::Big })
}
