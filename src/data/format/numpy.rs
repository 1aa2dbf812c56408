//! NumPy's `.npy` and `.npz` files.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use npyz::{DType, Endianness, NpyHeader, TypeChar};
use zip::ZipArchive;

use super::binary::{Class, Element};
use super::input::{Input, damaged, expect_end, stem};
use super::{compressed, foreign};
use crate::data::stored::{COMPLEX_NUMBERS, Cells, Order, Stored};
use crate::data::{Entry, limits};

/// How a `.npy` stream begins.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// Hands a reader at the start of one `.npy` stream to its argument.
type Visit<'a> = &'a mut dyn FnMut(&mut dyn Read) -> Result<(), String>;

/// The one array of a `.npy` file, named after the file.
pub fn open_npy(input: Input) -> Result<Stored, String> {
    let (name, capacity) = (stem(&input.path), input.capacity);
    array(&name, capacity, move |visit| visit(&mut input.bytes().map_err(damaged)?))
}

/// The arrays of a `.npz` file.
pub fn open_npz(path: &Path) -> Result<Vec<Stored>, String> {
    let broken = |cause: zip::result::ZipError| damaged(cause.into());
    let file = File::open(path).map_err(damaged)?;
    let most = file.metadata().map_err(damaged)?.len().saturating_mul(limits::MAX_COMPRESSION);
    let zip = Rc::new(RefCell::new(ZipArchive::new(BufReader::new(file)).map_err(broken)?));
    let (mut arrays, mut others) = (Vec::new(), Vec::new());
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
            let array = array(name, size.min(most), stream);
            arrays.push(array.unwrap_or_else(|cause| Stored::unreadable(name, cause)));
        } else {
            others.push(name);
        }
    }
    if arrays.is_empty() {
        return Err(foreign::zip_advice(&others));
    }
    Ok(scipy_sparse(&arrays, &stem(path)).map_or(arrays, |matrix| vec![matrix]))
}

/// The matrix that `scipy.sparse.save_npz` wrote, if it wrote these arrays.
fn scipy_sparse(arrays: &[Stored], name: &str) -> Option<Stored> {
    let find = |name: &str| arrays.iter().find(|array| array.name == name).cloned();
    let Cells::Text(format) = find("format")?.cells_along(0).ok()? else { return None };
    let shape = compressed::indices(&find("shape")?).ok()?.try_into().ok()?;
    let values = find("data")?;
    Some(match format.iter().next()? {
        format @ ("csr" | "csc") => {
            let arrays = [find("indices")?, find("indptr")?, values];
            compressed::matrix(name, shape, arrays, format == "csr")
        }
        "coo" => {
            let (rows, columns) = (find("row")?, find("col")?);
            Stored::sparse(name, shape, move || {
                let positions =
                    compressed::indices(&rows)?.into_iter().zip(compressed::indices(&columns)?);
                let entry = |((row, column), value)| Entry {
                    row: row as u32,
                    column: column as u32,
                    value,
                };
                Ok(positions
                    .zip(values.cells_along(0)?.into_numbers()?.iter())
                    .map(entry)
                    .collect())
            })
        }
        other => {
            Stored::other(name, shape.into(), format!("a SciPy {other} matrix; save its .tocsr()"))
        }
    })
}

fn array(
    name: &str,
    capacity: u64,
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
            let cells = element.read(bytes, &shape, capacity)?;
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
    let mut header = vec![0; MAGIC.len() + 2];
    bytes.read_exact(&mut header)?;
    let mut length = [0; 4];
    let field = &mut length[..if header[MAGIC.len()] == 1 { 2 } else { 4 }];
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
    // Only the names of a record's fields can be other than ASCII, and records are not read.
    header[text_start..].iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'_');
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
        TypeChar::Complex => return Err(COMPLEX_NUMBERS),
        TypeChar::Object => {
            return Err("pickled objects; convert them with .astype(float) or .astype(str)");
        }
        _ => return Err("times or raw bytes"),
    };
    let size = plain.num_bytes().unwrap_or(0);
    Ok(Element { class, size, big_endian: plain.endianness() == Endianness::Big })
}
