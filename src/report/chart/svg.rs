//! A chart as SVG. Each series is a group, which lets a page pick it out on hover.

use html_escape::{encode_quoted_attribute, encode_text};

use super::drawing::{
    Anchor, BAND_OPACITY, Colour, Drawing, EXPONENT_RISE, EXPONENT_SIZE, Label, Point, Shape,
    Stroke,
};
use super::model::Chart;

impl Chart {
    /// A standalone image, described for screen readers by `label`.
    pub fn to_svg(&self, label: &str) -> String {
        let Drawing { width, height, groups } = self.draw();
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" aria-label=\"{}\" \
             width=\"{width}pt\" height=\"{height}pt\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"Helvetica, Arial, Arimo, 'Liberation Sans', sans-serif\" \
             stroke-linejoin=\"round\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#ffffff\"/>\n",
            encode_quoted_attribute(&Label::from(label).text),
        );
        for group in groups {
            svg += &match group.name {
                Some(name) => {
                    format!("<g class=\"series\"><title>{}</title>\n", encode_text(&name))
                }
                None => "<g>\n".into(),
            };
            svg.extend(group.shapes.iter().map(element));
            svg += "</g>\n";
        }
        svg + "</svg>\n"
    }
}

fn element(shape: &Shape) -> String {
    match shape {
        Shape::Line { points, stroke } => {
            format!("<polyline points=\"{}\" fill=\"none\"{}/>\n", list(points), outline(stroke))
        }
        Shape::Band { outline, colour } => format!(
            "<polygon class=\"band\" points=\"{}\" fill=\"{}\" fill-opacity=\"{BAND_OPACITY}\"/>\n",
            list(outline),
            hex(*colour)
        ),
        Shape::Polygon { corners, fill, stroke } => {
            let (corners, fill, stroke) = (list(corners), hex(*fill), outline(stroke));
            format!("<polygon points=\"{corners}\" fill=\"{fill}\"{stroke}/>\n")
        }
        Shape::Circle { centre: (x, y), radius, fill, stroke } => format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" fill=\"{}\"{}/>\n",
            hex(*fill),
            outline(stroke)
        ),
        Shape::Text { at, label, size, anchor } => text(*at, label, *size, *anchor),
    }
}

fn text((x, y): Point, label: &Label, size: f64, anchor: Anchor) -> String {
    let alignment = match anchor {
        Anchor::Start => String::new(),
        Anchor::Middle => " text-anchor=\"middle\"".into(),
        Anchor::End => " text-anchor=\"end\"".into(),
        Anchor::Upwards => {
            format!(" text-anchor=\"middle\" transform=\"rotate(-90 {x:.1} {y:.1})\"")
        }
    };
    let mut content = encode_text(&label.text).into_owned();
    if !label.exponent.is_empty() {
        let (rise, size) = (-EXPONENT_RISE * size, EXPONENT_SIZE * size);
        content +=
            &format!("<tspan dy=\"{rise:.1}\" font-size=\"{size:.1}\">{}</tspan>", label.exponent);
    }
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\"{alignment}>{content}</text>\n")
}

fn list(points: &[Point]) -> String {
    Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ")
}

fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn outline(stroke: &Stroke) -> String {
    let solid = format!(" stroke=\"{}\" stroke-width=\"{}\"", hex(stroke.colour), stroke.width);
    if stroke.dashes.is_empty() {
        return solid;
    }
    let dashes = Vec::from_iter(stroke.dashes.iter().map(f32::to_string)).join(" ");
    format!("{solid} stroke-dasharray=\"{dashes}\"")
}
