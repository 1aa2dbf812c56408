//! Numbers and lists as people read them.

/// Rounds to `digits` significant digits, with an exponent only if very large or small.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let scientific = format!("{value:.*e}", digits - 1);
    // The exponent after rounding, so that 9.996 is 10.0 and not 10.00.
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        Some(exponent @ -3..=5) => {
            format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)
        }
        _ => scientific,
    }
}

/// A gap to two digits. One that is within `floor` of zero is rounding error.
pub fn gap(value: f64, floor: f64) -> String {
    if value.abs() <= floor { "≈0".into() } else { format!("{value:.1e}") }
}

/// A unit of measurement: its symbol and its size in seconds or bytes.
#[derive(Debug, Clone, Copy)]
pub struct Unit {
    pub symbol: &'static str,
    pub size: f64,
}

impl Unit {
    /// Gradient work.
    pub const EPOCHS: Self = Self { symbol: "epochs", size: 1.0 };

    /// The unit that suits a column of `seconds`.
    pub fn of_time(seconds: impl IntoIterator<Item = f64>) -> Self {
        Self::suiting(seconds, [("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)])
    }

    /// The unit that suits a column of `bytes`.
    pub fn of_memory(bytes: impl IntoIterator<Item = f64>) -> Self {
        Self::suiting(bytes, [("kB", 1e3), ("MB", 1e6), ("GB", 1e9)])
    }

    /// The smallest unit in which the largest value has at most four digits before the point.
    fn suiting(values: impl IntoIterator<Item = f64>, units: [(&'static str, f64); 3]) -> Self {
        let largest = values.into_iter().fold(0.0, f64::max);
        let [.., last] = units;
        let (symbol, size) = units.into_iter().find(|unit| largest < 1e4 * unit.1).unwrap_or(last);
        Self { symbol, size }
    }

    /// Three significant digits of `value` in this unit, without the symbol.
    pub fn format(self, value: f64) -> String {
        significant(value / self.size, 3)
    }
}

/// A time with its unit, such as `1.52 ms`.
pub fn duration(seconds: f64) -> String {
    let unit = Unit::of_time([10.0 * seconds]);
    format!("{} {}", unit.format(seconds), unit.symbol)
}

/// `1 seed`, `5 seeds`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    match names.into_iter().collect::<Vec<_>>().as_slice() {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        only => only.concat(),
    }
}
