//! A chart as a PDF of one page, in vectors, with its font embedded and its text searchable.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::io::Read;
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, TextStr};

use super::drawing::{
    Anchor, BAND_OPACITY, BLACK, Colour, Drawing, EXPONENT_RISE, EXPONENT_SIZE, Label, Point,
    Shape, Stroke,
};
use super::font::{self, FACE};
use super::model::Chart;

/// The names by which the page refers to its font and to the opacity of bands.
const FONT: Name = Name(b"F");
const TRANSLUCENT: Name = Name(b"T");

/// The sides of the polygon that stands for a circle. It is within 1% of the radius.
const CIRCLE_SIDES: u32 = 24;

impl Chart {
    /// A document with the given `title`.
    pub fn to_pdf(&self, title: &str) -> Vec<u8> {
        let Drawing { width, height, groups } = self.draw();
        let mut canvas = Canvas { content: Content::new(), height, glyphs: BTreeMap::new() };
        canvas.content.set_line_join(LineJoinStyle::RoundJoin);
        groups.iter().flat_map(|group| &group.shapes).for_each(|shape| canvas.draw(shape));

        let mut next = Ref::new(1);
        let [catalog, pages, page_id, content, font, opacity, info] = [(); 7].map(|()| next.bump());
        let mut pdf = Pdf::new();
        // The oldest version that has opacity, so that pdfTeX includes it without a warning.
        pdf.set_version(1, 4);
        pdf.document_info(info).title(TextStr(title)).creator(TextStr("rmo"));
        pdf.catalog(catalog).pages(pages);
        pdf.pages(pages).kids([page_id]).count(1);
        let mut page = pdf.page(page_id);
        page.parent(pages).contents(content);
        page.media_box(Rect::new(0.0, 0.0, width as f32, height as f32));
        let mut resources = page.resources();
        resources.fonts().pair(FONT, font);
        resources.ext_g_states().pair(TRANSLUCENT, opacity);
        resources.finish();
        page.finish();
        pdf.ext_graphics(opacity).non_stroking_alpha(BAND_OPACITY as f32);
        pdf.stream(content, &deflate(&canvas.content.finish())).filter(Filter::FlateDecode);
        embed_font(&mut pdf, font, &canvas.glyphs, next);
        pdf.finish()
    }
}

struct Canvas {
    content: Content,
    height: f64,
    /// The glyphs drawn so far, and the character that each stands for.
    glyphs: BTreeMap<u16, char>,
}

impl Canvas {
    fn draw(&mut self, shape: &Shape) {
        self.content.save_state();
        match shape {
            Shape::Line { points, stroke } => {
                self.set_stroke(stroke).path(points).stroke();
            }
            Shape::Band { outline, colour } => {
                self.content.set_parameters(TRANSLUCENT);
                self.set_fill(*colour).path(outline).fill_nonzero();
            }
            Shape::Polygon { corners, fill, stroke } => self.polygon(corners, *fill, stroke),
            Shape::Circle { centre: (x, y), radius, fill, stroke } => {
                let angles =
                    (0..CIRCLE_SIDES).map(|i| TAU * f64::from(i) / f64::from(CIRCLE_SIDES));
                let corners =
                    angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin()));
                self.polygon(&Vec::from_iter(corners), *fill, stroke);
            }
            Shape::Text { at, label, size, anchor } => self.text(*at, label, *size, *anchor),
        }
        self.content.restore_state();
    }

    /// A position on the page, whose y runs upwards, to a hundredth of a point.
    fn place(&self, (x, y): Point) -> [f32; 2] {
        [x, self.height - y].map(|length| (100.0 * length).round() as f32 / 100.0)
    }

    fn set_fill(&mut self, colour: Colour) -> &mut Self {
        let [red, green, blue] = shares(colour);
        self.content.set_fill_rgb(red, green, blue);
        self
    }

    fn set_stroke(&mut self, stroke: &Stroke) -> &mut Self {
        let [red, green, blue] = shares(stroke.colour);
        self.content.set_stroke_rgb(red, green, blue).set_line_width(stroke.width as f32);
        self.content.set_dash_pattern(stroke.dashes.iter().copied(), 0.0);
        self
    }

    fn path(&mut self, points: &[Point]) -> &mut Content {
        for (index, &point) in points.iter().enumerate() {
            let [x, y] = self.place(point);
            if index == 0 {
                self.content.move_to(x, y)
            } else {
                self.content.line_to(x, y)
            };
        }
        &mut self.content
    }

    fn polygon(&mut self, corners: &[Point], fill: Colour, stroke: &Stroke) {
        self.set_fill(fill).set_stroke(stroke).path(corners).close_path().fill_nonzero_and_stroke();
    }

    fn text(&mut self, at: Point, label: &Label, size: f64, anchor: Anchor) {
        let ([x, y], width) = (self.place(at), label.width(size) as f32);
        let matrix = match anchor {
            Anchor::Start => [1.0, 0.0, 0.0, 1.0, x, y],
            Anchor::Middle => [1.0, 0.0, 0.0, 1.0, x - width / 2.0, y],
            Anchor::End => [1.0, 0.0, 0.0, 1.0, x - width, y],
            Anchor::Upwards => [0.0, 1.0, -1.0, 0.0, x, y - width / 2.0],
        };
        self.set_fill(BLACK).content.begin_text().set_text_matrix(matrix);
        self.show(&label.text, size);
        if !label.exponent.is_empty() {
            self.content.set_rise((EXPONENT_RISE * size) as f32);
            self.show(&label.exponent, EXPONENT_SIZE * size);
        }
        self.content.end_text();
    }

    fn show(&mut self, text: &str, size: f64) {
        let mut codes = Vec::new();
        for character in text.chars() {
            let glyph = font::glyph(character);
            self.glyphs
                .insert(glyph, if glyph == 0 { char::REPLACEMENT_CHARACTER } else { character });
            codes.extend(glyph.to_be_bytes());
        }
        self.content.set_font(FONT, size as f32).show(Str(&codes));
    }
}

fn shares(colour: Colour) -> [f32; 3] {
    colour.map(|channel| f32::from(channel) / 255.0)
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = ZlibEncoder::new(bytes, Compression::default());
    encoder.read_to_end(&mut packed).expect("reading from memory does not fail");
    packed
}

/// Writes the font as object `id`. Its parts are numbered from `next`.
fn embed_font(pdf: &mut Pdf, id: Ref, glyphs: &BTreeMap<u16, char>, mut next: Ref) {
    /// Six capitals and a plus mark a subset.
    const NAME: Name = Name(b"RMOFIG+Arimo");
    const IDENTITY: SystemInfo =
        SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };
    /// PDF measures glyphs in thousandths of their size.
    const UNITS: f32 = 1000.0;
    /// The width of a vertical stem. It is required, but serves only to choose a substitute.
    const STEM: f32 = 80.0;
    static PACKED: LazyLock<Vec<u8>> = LazyLock::new(|| deflate(font::FILE));

    let [descendant, descriptor, file, to_unicode] = [(); 4].map(|()| next.bump());
    pdf.type0_font(id)
        .base_font(NAME)
        .encoding_predefined(Name(b"Identity-H"))
        .descendant_font(descendant)
        .to_unicode(to_unicode);

    let mut cid_font = pdf.cid_font(descendant);
    cid_font.subtype(CidFontType::Type2).base_font(NAME).system_info(IDENTITY);
    cid_font.font_descriptor(descriptor).cid_to_gid_map_predefined(Name(b"Identity"));
    let (mut widths, mut characters) =
        (cid_font.widths(), UnicodeCmap::new(Name(b"Text"), IDENTITY));
    for (&glyph, &character) in glyphs {
        widths.same(glyph, glyph, UNITS * font::advance(glyph) as f32);
        characters.pair(glyph, character);
    }
    widths.finish();
    cid_font.finish();
    pdf.cmap(to_unicode, &characters.finish());

    let scaled = |length: i16| UNITS * f32::from(length) / f32::from(FACE.units_per_em());
    let ttf_parser::Rect { x_min, y_min, x_max, y_max } = FACE.global_bounding_box();
    pdf.font_descriptor(descriptor)
        .name(NAME)
        .flags(FontFlags::SYMBOLIC)
        .bbox(Rect::new(scaled(x_min), scaled(y_min), scaled(x_max), scaled(y_max)))
        .italic_angle(0.0)
        .ascent(scaled(FACE.ascender()))
        .descent(scaled(FACE.descender()))
        .cap_height(scaled(FACE.capital_height().unwrap_or(FACE.ascender())))
        .stem_v(STEM)
        .font_file2(file);
    let mut stream = pdf.stream(file, &PACKED);
    stream.filter(Filter::FlateDecode).pair(Name(b"Length1"), font::FILE.len() as i32);
}
