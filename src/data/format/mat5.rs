//! MATLAB's level 5 files, which `save` writes unless it is given `-v7.3`.
//!
//! The crates for this format do not serve: `matfile` skips structs and cells, and `matrw` 0.1
//! panics on a damaged stream and reads every number as little-endian.

use std::io::Read;
use std::ops::Range;
use std::rc::Rc;

use flate2::bufread::ZlibDecoder;

use super::binary::{Class, Element};
use super::input::{Input, damaged};
use super::{compressed, matlab};
use crate::data::limits;
use crate::data::stored::{COMPLEX_NUMBERS, Cells, Kind, Stored};

const HEADER_BYTES: usize = 128;
const TAG_BYTES: usize = 8;
const CUT_SHORT: &str = "the file is cut short or damaged";

// The types of parts.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;

// The classes of arrays, and the flags that matter.
const CELL: u8 = 1;
const STRUCT: u8 = 2;
const CHAR: u8 = 4;
const SPARSE: u8 = 5;
const DOUBLE: u8 = 6;
const UINT64: u8 = 15;
const OPAQUE: u8 = 17;
const COMPLEX: usize = 0x800;
const LOGICAL: usize = 0x200;

pub fn is_header(start: &[u8]) -> bool {
    matches!(start.get(HEADER_BYTES - 4..HEADER_BYTES), Some(b"\x00\x01IM" | b"\x01\x00MI"))
}

/// The arrays of every variable.
pub fn open(input: &Input) -> Result<Vec<Stored>, String> {
    let bytes = input.whole()?;
    let big_endian = bytes.get(HEADER_BYTES - 1) == Some(&b'I');
    let range = HEADER_BYTES..bytes.len();
    let mut file = Part { code: 0, range, buffer: Rc::new(bytes), big_endian };
    let mut arrays = Vec::new();
    while !file.range.is_empty() {
        let part = file.next()?;
        let (name, found) =
            variable(if part.code == COMPRESSED { part.inflate()? } else { part }, 0)?;
        // The one variable without a name is the private store behind objects.
        if !name.is_empty() {
            arrays.extend(found.into_iter().map(|array| array.within(&name)));
        }
    }
    Ok(arrays)
}

/// A tagged run of bytes: numbers, or further parts.
#[derive(Clone)]
struct Part {
    code: u32,
    buffer: Rc<Vec<u8>>,
    range: Range<usize>,
    big_endian: bool,
}

impl Part {
    fn bytes(&self) -> &[u8] {
        self.buffer.get(self.range.clone()).unwrap_or_default()
    }

    fn word(&self, bytes: &[u8]) -> u32 {
        Element { class: Class::Unsigned, size: 4, big_endian: self.big_endian }.bits(bytes) as u32
    }

    /// Takes the first of the parts inside this one.
    fn next(&mut self) -> Result<Self, String> {
        let tag = self.bytes().get(..TAG_BYTES).ok_or(CUT_SHORT)?;
        let (first, second) = (self.word(&tag[..4]), self.word(&tag[4..]) as usize);
        // Up to four bytes fit inside the tag, whose first word then holds their number too.
        let (code, offset, length) = match first >> 16 {
            0 => (first, TAG_BYTES, second),
            length => (first & 0xffff, 4, length as usize),
        };
        if offset + length > self.range.len() {
            return Err(CUT_SHORT.into());
        }
        let start = self.range.start + offset;
        let padding = if code == COMPRESSED { 1 } else { TAG_BYTES };
        self.range.start += (offset + length).next_multiple_of(padding);
        Ok(Self { code, range: start..start + length, ..self.clone() })
    }

    fn inflate(&self) -> Result<Self, String> {
        let mut stream = ZlibDecoder::new(self.bytes());
        let mut bytes = vec![0; TAG_BYTES];
        stream.read_exact(&mut bytes).map_err(damaged)?;
        let capacity = self.range.len() as u64 * limits::MAX_COMPRESSION;
        let length = u64::from(self.word(&bytes[4..])).min(capacity);
        bytes.try_reserve_exact(length as usize + 1).map_err(|cause| damaged(cause.into()))?;
        // Asking for one byte more reaches the checksum.
        if stream.take(length + 1).read_to_end(&mut bytes).map_err(damaged)? as u64 > length {
            return Err(CUT_SHORT.into());
        }
        Self { range: 0..bytes.len(), buffer: Rc::new(bytes), ..self.clone() }.next()
    }

    /// All the numbers. MATLAB stores doubles in the narrowest type that holds them.
    fn cells(&self) -> Result<Cells, String> {
        let (class, size) = match self.code {
            1 => (Class::Signed, 1),
            2 => (Class::Unsigned, 1),
            3 => (Class::Signed, 2),
            4 | 17 => (Class::Unsigned, 2),
            5 => (Class::Signed, 4),
            6 | 18 => (Class::Unsigned, 4),
            7 => (Class::Float, 4),
            9 => (Class::Float, 8),
            12 => (Class::Signed, 8),
            13 => (Class::Unsigned, 8),
            _ => return Err(CUT_SHORT.into()),
        };
        let element = Element { class, size, big_endian: self.big_endian };
        element.read(&mut self.bytes(), &[self.bytes().len() / size], u64::MAX)
    }

    fn counts(&self) -> Vec<usize> {
        self.bytes().chunks_exact(4).map(|word| self.word(word) as usize).collect()
    }

    fn text(&self) -> Result<&str, String> {
        str::from_utf8(self.bytes()).map_err(|_| CUT_SHORT.into())
    }
}

/// A variable's name, and its arrays under names relative to that.
fn variable(mut part: Part, depth: usize) -> Result<(String, Vec<Stored>), String> {
    if part.code != MATRIX {
        return Err(CUT_SHORT.into());
    } else if depth > matlab::MAX_DEPTH {
        return Err(format!("cells and structs nest more than {} deep", matlab::MAX_DEPTH));
    } else if part.range.is_empty() {
        return Ok((String::new(), Vec::new()));
    }
    let flags = *part.next()?.counts().first().ok_or(CUT_SHORT)?;
    let class = flags as u8;
    let shape = if class == OPAQUE { Vec::new() } else { part.next()?.counts() };
    let name = String::from_utf8_lossy(part.next()?.bytes()).into_owned();
    let arrays = contents(part, flags, shape, depth);
    Ok((name, arrays.unwrap_or_else(|cause| vec![Stored::unreadable("", cause)])))
}

/// The arrays in what follows a variable's name.
fn contents(
    mut part: Part,
    flags: usize,
    shape: Vec<usize>,
    depth: usize,
) -> Result<Vec<Stored>, String> {
    Ok(match flags as u8 {
        CELL => {
            let cells =
                (0..limits::count(&shape)?).map(|_| Ok(variable(part.next()?, depth + 1)?.1));
            matlab::elements(cells.collect::<Result<_, String>>()?)
        }
        STRUCT => structs(part, limits::count(&shape)?, depth)?,
        _ if flags & COMPLEX != 0 => vec![Stored::other("", shape, COMPLEX_NUMBERS)],
        CHAR => vec![matlab::text(characters(part, shape))],
        SPARSE => vec![sparse(part, &shape, flags & LOGICAL != 0)?],
        DOUBLE..=UINT64 => vec![dense(part, shape)],
        _ => vec![Stored::other("", shape, matlab::OBJECT)],
    })
}

fn dense(part: Part, shape: Vec<usize>) -> Stored {
    matlab::column_major(Stored::new("", shape, Kind::Numbers, move || {
        part.clone().next()?.cells()
    }))
}

/// The codes of a `char` array. MATLAB counts an emoji as two characters, and SciPy as one.
fn characters(part: Part, shape: Vec<usize>) -> Stored {
    matlab::column_major(Stored::new("", shape.clone(), Kind::Numbers, move || {
        let part = part.clone().next()?;
        if part.code != UTF8 {
            return part.cells();
        }
        let text = part.text()?;
        Ok(Cells::Numbers(match text.chars().count() == limits::count(&shape)? {
            true => text.chars().map(|character| f64::from(u32::from(character))).collect(),
            false => text.encode_utf16().map(f64::from).collect(),
        }))
    }))
}

/// A sparse matrix, from its row indices, column starts and values.
fn sparse(part: Part, shape: &[usize], is_logical: bool) -> Result<Stored, String> {
    let shape: [usize; 2] = shape.try_into().map_err(|_| CUT_SHORT)?;
    Ok(matlab::column_major(Stored::sparse("", shape, move || {
        let mut part = part.clone();
        let (rows, starts) = (part.next()?.counts(), part.next()?.counts());
        // MATLAB tags the bytes of a logical matrix as doubles. All that it stores are true.
        let values = match part.next() {
            _ if is_logical => rows.iter().map(|_| 1.0).collect(),
            values => values?.cells()?.into_numbers()?,
        };
        compressed::by_column(&rows, &starts, &values)
    })))
}

fn structs(mut part: Part, count: usize, depth: usize) -> Result<Vec<Stored>, String> {
    let name_length = *part.next()?.counts().first().ok_or(CUT_SHORT)?;
    let names = part.next()?;
    let padded = names.bytes().chunks(name_length.max(1));
    let unpadded = padded.filter_map(|name| name.split(|&byte| byte == 0).next());
    let fields: Vec<_> = unpadded.map(String::from_utf8_lossy).collect();
    let mut elements = Vec::new();
    while elements.len() < count && !fields.is_empty() {
        let mut arrays = Vec::new();
        for field in &fields {
            let (_, found) = variable(part.next()?, depth + 1)?;
            arrays.extend(found.into_iter().map(|array| array.within(field)));
        }
        elements.push(arrays);
    }
    Ok(matlab::elements(elements))
}
