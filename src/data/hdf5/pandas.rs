//! The frames and series that pandas' `to_hdf` writes, turned into tables of text.

use std::collections::BTreeMap;

use hdf5::{ByteOrder, DatatypeMessage as Datatype, H5Dataset, H5Group};
use serde_pickle::{DeOptions, Value};

use super::array::{check_size, damaged, describe};
use super::links::{Member, Tree};
use crate::data::format::binary::{Class, Element};
use crate::data::stored::Cells;
use crate::data::texts::Texts;

const UNREAD: &str = "this kind of pandas frame is not read. Convert it with \
    pandas.read_hdf(IN, KEY).to_csv(OUT, index=False)";

/// The arrays of one frame, by their paths within it.
type Parts = BTreeMap<String, Result<Member, String>>;

/// Columns of one type, row by row.
struct Block {
    names: Vec<String>,
    cells: Cells,
}

/// Removes every frame and series from `tree`, and gives its path and its text.
pub fn take_frames(tree: &mut Tree) -> Vec<(String, Result<String, String>)> {
    let mut frames = Vec::new();
    for (path, group) in std::mem::take(&mut tree.groups) {
        let Ok(kind) = group.attr_string("pandas_type") else {
            tree.groups.insert(path, group);
            continue;
        };
        // The categories of a column are a series inside its frame, and have gone with it.
        let parts = tree.take_group(&path);
        if !parts.is_empty() {
            let text = match kind.as_str() {
                "frame" => fixed_frame(&parts),
                "series" => fixed_series(&parts),
                "frame_table" | "series_table" => table(&group, &parts),
                _ => Err(UNREAD.into()),
            };
            frames.push((path, text));
        }
    }
    frames
}

fn part<'a>(parts: &'a Parts, name: &str) -> Result<&'a Member, String> {
    parts.get(name).ok_or(UNREAD)?.as_ref().map_err(Clone::clone)
}

/// The format `fixed`: the order of the columns, and a block for each type.
fn fixed_frame(parts: &Parts) -> Result<String, String> {
    let names = |name: &str| Ok::<_, String>(spelled(&values(part(parts, name)?)?));
    let mut blocks = Vec::new();
    while let Some(block) = parts.get(&format!("block{}_values", blocks.len())) {
        let cells = values(block.as_ref()?)?;
        blocks.push(Block { names: names(&format!("block{}_items", blocks.len()))?, cells });
    }
    text(&names("axis0")?, &blocks)
}

fn fixed_series(parts: &Parts) -> Result<String, String> {
    let names = vec!["values".to_owned()];
    text(&names.clone(), &[Block { names, cells: values(part(parts, "values")?)? }])
}

/// The elements of an array of the format `fixed`. Text is a pickled NumPy array of objects.
fn values(Member { array, file_size, .. }: &Member) -> Result<Cells, String> {
    if array.attr("PSEUDOATOM").is_ok() {
        let pickle = array.read_vlen_bytes().map_err(damaged)?.concat();
        // The state of a NumPy array ends with the list of its elements.
        let Value::Tuple(state) = unpickle(&pickle)? else { return Err(UNREAD.into()) };
        return Ok(Cells::Text(words(state.last().ok_or(UNREAD)?)?.iter().collect()));
    }
    let datatype = array.datatype().map_err(damaged)?;
    let cells = if matches!(datatype, Datatype::BitField { .. }) {
        check_size(array, *file_size)?;
        decode(&datatype, &array.read_raw_bytes().map_err(damaged)?)?
    } else {
        let again = array.file().dataset(array.name()).map_err(damaged)?;
        describe("", again, *file_size).map_err(damaged)?.cells_along(0)?
    };
    Ok(marking_times(cells, array, "value_type"))
}

/// Turns times into text, as they are in a CSV file, so that they do not pass for features.
fn marking_times(cells: Cells, array: &H5Dataset, type_attribute: &str) -> Cells {
    let kind = array.attr(type_attribute).and_then(|kind| kind.read_string()).unwrap_or_default();
    match kind.starts_with("datetime") || kind.starts_with("timedelta") {
        true => Cells::Text(spelled(&cells).iter().map(|time| format!("t{time}")).collect()),
        false => cells,
    }
}

/// The format `table`: a record for each row, with a field for each block.
fn table(group: &H5Group, parts: &Parts) -> Result<String, String> {
    let list = |attribute: hdf5::Result<hdf5::H5Attribute>| {
        unpickle(&attribute.and_then(|a| a.read_raw()).map_err(damaged)?)
    };
    let rows = part(parts, "table")?;
    let mut blocks = Vec::new();
    for name in words(&list(group.attr("values_cols"))?)? {
        let mut cells = marking_times(field(rows, &name)?, &rows.array, &format!("{name}_dtype"));
        if let Ok(categories) = part(parts, &format!("meta/{name}/meta/table")) {
            let categories = spelled(&field(categories, "values")?);
            // A missing value has the code −1.
            let category = |code: f64| {
                categories.get(code as usize).filter(|_| code >= 0.0).map_or("", String::as_str)
            };
            cells = Cells::Text(cells.into_numbers()?.iter().map(category).collect::<Texts>());
        }
        blocks
            .push(Block { names: words(&list(rows.array.attr(&format!("{name}_kind")))?)?, cells });
    }
    // The attribute is `[(1, [the columns in order])]`.
    let Value::List(axes) = list(group.attr("non_index_axes"))? else { return Err(UNREAD.into()) };
    let Some(Value::Tuple(axis)) = axes.first() else { return Err(UNREAD.into()) };
    text(&words(axis.last().ok_or(UNREAD)?)?, &blocks)
}

/// One field of every record.
fn field(Member { array, file_size, .. }: &Member, name: &str) -> Result<Cells, String> {
    check_size(array, *file_size)?;
    let Datatype::Compound { members, .. } = array.datatype().map_err(damaged)? else {
        return Err(UNREAD.into());
    };
    let member = members.iter().find(|member| member.name == name).ok_or(UNREAD)?;
    let (start, size) = (member.offset as usize, member.datatype.element_size() as usize);
    let records = array.read_raw_bytes().map_err(damaged)?;
    let fields =
        records.chunks(array.element_size().max(1)).map(|record| record.get(start..start + size));
    decode(&member.datatype, &fields.collect::<Option<Vec<_>>>().ok_or(UNREAD)?.concat())
}

fn decode(datatype: &Datatype, bytes: &[u8]) -> Result<Cells, String> {
    let (class, size, order) = match *datatype {
        Datatype::Array { ref base, .. } => return decode(base, bytes),
        Datatype::FixedPoint { size, byte_order, signed: true, .. } => {
            (Class::Signed, size, byte_order)
        }
        Datatype::FixedPoint { size, byte_order, .. }
        | Datatype::BitField { size, byte_order, .. } => (Class::Unsigned, size, byte_order),
        Datatype::FloatingPoint { size, byte_order, .. } => (Class::Float, size, byte_order),
        Datatype::FixedString { size, .. } => (Class::Utf8, size, ByteOrder::LittleEndian),
        _ => return Err(UNREAD.into()),
    };
    let element = Element { class, size: size as usize, big_endian: order == ByteOrder::BigEndian };
    element.read(&mut &bytes[..], &[bytes.len() / element.size.max(1)], u64::MAX)
}

/// Reads a pickle as plain values. Nothing in it is run.
fn unpickle(bytes: &[u8]) -> Result<Value, String> {
    let options = DeOptions::new().replace_unresolved_globals().decode_strings();
    serde_pickle::Deserializer::new(bytes, options).deserialize_value().map_err(|_| UNREAD.into())
}

/// The items of a pickled list, as a CSV file would spell them.
fn words(list: &Value) -> Result<Vec<String>, String> {
    let Value::List(items) = list else { return Err(UNREAD.into()) };
    let word = |item: &Value| match item {
        Value::String(text) => Ok(text.clone()),
        Value::Bytes(bytes) => Ok(String::from_utf8_lossy(bytes).into_owned()),
        Value::None => Ok(String::new()),
        Value::Bool(_) | Value::I64(_) | Value::Int(_) | Value::F64(_) => Ok(item.to_string()),
        _ => Err(UNREAD.into()),
    };
    items.iter().map(word).collect()
}

fn spelled(cells: &Cells) -> Vec<String> {
    (0..cells.len()).map(|at| cell(cells, at)).collect()
}

fn cell(cells: &Cells, at: usize) -> String {
    match cells {
        Cells::Numbers(values) => values.get(at).to_string(),
        Cells::Text(texts) => texts.names[texts.codes[at] as usize].clone(),
    }
}

/// The columns in `order`, under a header and with tabs between them.
fn text(order: &[String], blocks: &[Block]) -> Result<String, String> {
    let columns = blocks
        .iter()
        .flat_map(|block| (0..).zip(&block.names).map(move |(at, name)| (name, (block, at))));
    let by_name: BTreeMap<&String, (&Block, usize)> = columns.collect();
    let columns =
        order.iter().map(|name| by_name.get(name).ok_or(UNREAD)).collect::<Result<Vec<_>, _>>()?;
    let rows =
        columns.first().map(|(block, _)| block.cells.len() / block.names.len()).ok_or(UNREAD)?;
    if by_name.len() != order.len()
        || blocks.iter().any(|block| block.cells.len() != rows * block.names.len())
    {
        return Err(UNREAD.into());
    }
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    writer.write_record(order).map_err(|cause| cause.to_string())?;
    for row in 0..rows {
        let cells =
            columns.iter().map(|(block, at)| cell(&block.cells, row * block.names.len() + at));
        writer.write_record(cells).map_err(|cause| cause.to_string())?;
    }
    let bytes = writer.into_inner().map_err(|cause| cause.to_string())?;
    String::from_utf8(bytes).map_err(|cause| cause.to_string())
}
