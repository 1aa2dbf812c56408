//! Tables for standard output.

use comfy_table::presets::NOTHING;
use comfy_table::{
    Attribute, CellAlignment, ColumnConstraint, ContentArrangement, ContentLineStyle, LineStyle,
    TableStyle, Width,
};

use super::{Align, Cell, Column, Table};

/// The width that tables and their notes keep to.
const WIDTH: u16 = 100;

/// Spaces between columns, unless the numbers then leave too little room for the words.
const GUTTER: u16 = 2;

/// The room that a column of words is given before the gutters narrow.
const ROOM_FOR_WORDS: u16 = 24;

/// A longer heading wraps, and does not widen its column of numbers.
const ROOM_FOR_HEADING: u16 = 14;

/// Three rules, as in a paper, and a space between columns.
const RULED: TableStyle = {
    let rule = LineStyle::none().fill('─').junction('─');
    let cells = ContentLineStyle::none().junction(' ');
    let ruled = NOTHING.top_border(rule).header_separator(rule).bottom_border(rule);
    ruled.header_lines(cells).content_lines(cells)
};

impl Table {
    /// Renders within 100 columns. Bold is used only if standard output is a terminal and
    /// `NO_COLOR` is not set.
    pub fn to_terminal(&self) -> String {
        let captions = self.captions.iter().enumerate();
        let mut blocks: Vec<_> =
            captions.map(|(index, text)| paragraph(Cell::from(text).bold(index == 0))).collect();
        blocks.push(self.grid());
        blocks.extend(self.notes.iter().map(|note| paragraph(note.into())));
        blocks.iter().map(|block| block.trim_fmt() + "\n").collect()
    }

    fn grid(&self) -> comfy_table::Table {
        let mut grid = blank();
        grid.load_style(RULED).add_rows(self.rows.iter().map(|row| row.iter().map(styled)));
        let cell_widths = grid.column_max_content_widths();
        let heading = |column: &Column| format!("{}\n{}", column.heading, column.unit);
        grid.set_header(self.columns.iter().map(|column| heading(column).trim_end().to_owned()));

        let widths: Vec<u16> = (self.columns.iter().zip(grid.column_max_content_widths()))
            .zip(cell_widths)
            .map(|((column, full), cells)| match column.align {
                Align::Left => full.min(ROOM_FOR_WORDS),
                Align::Right => full.min(ROOM_FOR_HEADING).max(cells).min(WIDTH),
            })
            .collect();
        let needed: usize = widths.iter().map(|width| usize::from(width + GUTTER)).sum();
        let gutter = if needed <= usize::from(WIDTH + GUTTER) { GUTTER } else { 1 };
        for (index, (drawn, width)) in grid.column_iter_mut().zip(widths).enumerate() {
            // The style itself puts one space between columns.
            let padding = if index == 0 { 0 } else { gutter - 1 };
            drawn.set_padding((padding, 0));
            if self.columns[index].align == Align::Right {
                drawn.set_constraint(ColumnConstraint::Absolute(Width::Fixed(width + padding)));
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        grid
    }
}

/// A table without rules that wraps at [`WIDTH`].
fn blank() -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
    table.style_text_only();
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        table.force_no_tty();
    }
    table
}

fn paragraph(text: Cell) -> comfy_table::Table {
    let mut table = blank();
    for column in table.add_row([styled(&text)]).column_iter_mut() {
        column.set_padding((0, 0));
    }
    table
}

fn styled(cell: &Cell) -> comfy_table::Cell {
    let plain = comfy_table::Cell::new(&cell.text);
    if cell.bold { plain.add_attribute(Attribute::Bold) } else { plain }
}
