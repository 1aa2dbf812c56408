//! Packed elements of any width and byte order, as NumPy, MATLAB and IDX files hold them.

use std::io::{self, Read};

use crate::data::stored::{Cells, Kind};
use crate::data::{Values, limits};

/// What the bytes of an element mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
    /// Text, padded with zeros.
    Utf8,
    /// Text in four bytes a character, padded with zeros.
    Utf32,
}

/// The type of an array's elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub class: Class,
    /// Its size in bytes.
    pub size: usize,
    pub big_endian: bool,
}

impl Element {
    pub fn kind(self) -> Kind {
        match (self.class, self.size) {
            (Class::Unsigned | Class::Signed, 1 | 2 | 4 | 8) | (Class::Float, 2 | 4 | 8) => {
                Kind::Numbers
            }
            (Class::Utf8 | Class::Utf32, 1..) => Kind::Text,
            (_, size) => Kind::Other(format!("elements of {size} bytes; save them as float64")),
        }
    }

    /// Reads an array of this shape from `bytes`, of which there can be no more than `capacity`.
    pub fn read(
        self,
        bytes: &mut dyn Read,
        shape: &[usize],
        capacity: u64,
    ) -> Result<Cells, String> {
        if let Kind::Other(holds) = self.kind() {
            return Err(format!("it holds {holds}"));
        }
        let count = limits::check_size(shape, self.size, capacity)?;
        self.decode(bytes, count).map_err(super::input::damaged)
    }

    fn decode(self, bytes: &mut dyn Read, count: usize) -> io::Result<Cells> {
        let values = match (self.class, self.size) {
            (Class::Unsigned, 1) => Values::U8(self.each(bytes, count, |byte| byte[0])?),
            (Class::Float, 2) => Values::F32(self.each(bytes, count, |element| {
                half::f16::from_bits(self.bits(element) as u16).to_f32()
            })?),
            (Class::Float, 4) => {
                Values::F32(self.each(bytes, count, |e| f32::from_bits(self.bits(e) as u32))?)
            }
            (Class::Float, _) => {
                Values::F64(self.each(bytes, count, |e| f64::from_bits(self.bits(e)))?)
            }
            (Class::Unsigned | Class::Signed, _) => {
                let mut packed = vec![0; count * self.size];
                bytes.read_exact(&mut packed)?;
                return Ok(Cells::from_integers(packed.chunks(self.size).map(|e| self.integer(e))));
            }
            (Class::Utf8 | Class::Utf32, _) => {
                let texts = self.each(bytes, count, |element| self.text(element))?;
                let texts = texts.into_iter().collect::<Option<_>>().map(Cells::Text);
                return texts.ok_or_else(|| io::Error::other("its text is not valid Unicode"));
            }
        };
        Ok(Cells::Numbers(values))
    }

    /// Converts the elements a block at a time, so that the bytes are never all in memory.
    fn each<T>(
        self,
        bytes: &mut dyn Read,
        count: usize,
        convert: impl Fn(&[u8]) -> T,
    ) -> io::Result<Vec<T>> {
        const BLOCK_BYTES: usize = 1 << 16;
        let mut items = Vec::new();
        items.try_reserve_exact(count)?;
        let mut block = Vec::new();
        while items.len() < count {
            let next = BLOCK_BYTES.div_ceil(self.size).min(count - items.len());
            block.resize(next * self.size, 0);
            bytes.read_exact(&mut block)?;
            items.extend(block.chunks_exact(self.size).map(&convert));
        }
        Ok(items)
    }

    /// Up to eight bytes as an unsigned number.
    #[inline]
    pub fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }

    fn integer(self, bytes: &[u8]) -> i128 {
        let (bits, unused) = (self.bits(bytes), 64 - 8 * self.size);
        match self.class {
            Class::Signed => ((bits << unused) as i64 >> unused).into(),
            _ => bits.into(),
        }
    }

    fn text(self, bytes: &[u8]) -> Option<String> {
        if self.class == Class::Utf8 {
            return str::from_utf8(bytes.split(|&byte| byte == 0).next()?).ok().map(String::from);
        }
        let codes = bytes.chunks_exact(4).map(|code| self.bits(code) as u32);
        codes.take_while(|&code| code != 0).map(char::from_u32).collect()
    }
}
