//! IDX, the format of MNIST: two zeros, a type, the number of axes, their lengths, the elements.

use std::io::{self, Read};

use super::binary::{Class, Element};
use super::input::{Input, damaged, expect_end, stem};
use crate::data::stored::Stored;

fn element(start: &[u8]) -> Option<Element> {
    let (class, size) = match start {
        [0, 0, 0x08, 1..=8, ..] => (Class::Unsigned, 1),
        [0, 0, 0x09, 1..=8, ..] => (Class::Signed, 1),
        [0, 0, 0x0B, 1..=8, ..] => (Class::Signed, 2),
        [0, 0, 0x0C, 1..=8, ..] => (Class::Signed, 4),
        [0, 0, 0x0D, 1..=8, ..] => (Class::Float, 4),
        [0, 0, 0x0E, 1..=8, ..] => (Class::Float, 8),
        _ => return None,
    };
    Some(Element { class, size, big_endian: true })
}

pub fn is_header(start: &[u8]) -> bool {
    element(start).is_some()
}

fn header(bytes: &mut dyn Read) -> io::Result<(Element, Vec<usize>)> {
    let mut word = || {
        let mut word = [0; 4];
        bytes.read_exact(&mut word).map(|()| word)
    };
    let magic = word()?;
    let element = element(&magic).ok_or(io::ErrorKind::InvalidData)?;
    let shape = (0..magic[3]).map(|_| Ok(u32::from_be_bytes(word()?) as usize));
    Ok((element, shape.collect::<io::Result<_>>()?))
}

/// The file's one array, named after the file.
pub fn open(input: Input) -> Result<Stored, String> {
    let (element, shape) =
        input.bytes().and_then(|mut bytes| header(&mut bytes)).map_err(damaged)?;
    let mut array = Stored::new(&stem(&input.path), shape, element.kind(), move || {
        let mut bytes = input.bytes().map_err(damaged)?;
        let (element, shape) = header(&mut bytes).map_err(damaged)?;
        let cells = element.read(&mut bytes, &shape, input.capacity)?;
        expect_end(&mut bytes).map(|()| cells)
    });
    array.samples_first = true;
    Ok(array)
}
