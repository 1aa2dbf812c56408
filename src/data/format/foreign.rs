//! The formats that rmo does not read: the name of each, and a line on how to convert it.

use std::path::Path;

/// A format's name, and how to convert it.
type Advice = (&'static str, &'static str);

const PICKLE: Advice =
    ("a Python pickle", "Load it in Python, and save its arrays with numpy.savez");
const TORCH: Advice = (
    "a PyTorch file",
    "Load it with torch.load, and save its tensors with numpy.savez(OUT, x=x.numpy(), y=y.numpy())",
);
const WORKBOOK: Advice = ("an Excel or OpenDocument workbook", "Save the sheet as \"CSV UTF-8\"");
const R_DATA: Advice = ("an R data file", "In R, save the table with write.csv");
const OCTAVE: Advice = ("in one of Octave's own formats", "In Octave, save it with save -v7");
const NETCDF: Advice = ("netCDF-3", "Convert it with nccopy -k netCDF-4 IN OUT");
const IMAGE: Advice = ("an image", "Stack the images in one array, and save it with numpy.save");
const PACKED: &str = "Unpack it, and name the file inside. Only gzip is read directly";
const UTF16: Advice = ("UTF-16 text", "Save it as UTF-8 (in Excel, \"CSV UTF-8\")");
const ARFF: Advice = (
    "ARFF",
    "Convert it with pandas.DataFrame(scipy.io.arff.loadarff(IN)[0]).to_csv(OUT, index=False)",
);

/// By the bytes that a file begins with.
const SIGNATURES: &[(&[u8], Advice)] = &[
    (b"version https://git-lfs", ("a Git LFS pointer, not the data", "Run git lfs pull")),
    (b"/annex/objects/", ("a git-annex pointer, not the data", "Run git annex get")),
    (b"CDF\x01", NETCDF),
    (b"CDF\x02", NETCDF),
    (b"CDF\x05", NETCDF),
    (b"\x0e\x03\x13\x01", ("HDF4", "Convert it with h4toh5")),
    (b"# Created by Octave", OCTAVE),
    (b"# name: ", OCTAVE),
    (b"Octave-1-", OCTAVE),
    (b"\x80\x02\x8a\x0a\x6c\xfc", TORCH),
    (b"\x80\x02", PICKLE),
    (b"\x80\x03", PICKLE),
    (b"\x80\x04", PICKLE),
    (b"\x80\x05", PICKLE),
    (b"PAR1\x15", ("Parquet", "Convert it with pandas.read_parquet(IN).to_csv(OUT, index=False)")),
    (
        b"ARROW1\0",
        ("Arrow or Feather", "Convert it with pandas.read_feather(IN).to_csv(OUT, index=False)"),
    ),
    (
        b"<stata_dta>",
        ("a Stata file", "Convert it with pandas.read_stata(IN).to_csv(OUT, index=False)"),
    ),
    (b"$FL2", ("an SPSS file", "Convert it with pandas.read_spss(IN).to_csv(OUT, index=False)")),
    (b"SQLite format 3", ("an SQLite database", "Export a table with sqlite3 -header -csv")),
    (b"SIMPLE  =", ("FITS", "Convert it with numpy.save(OUT, astropy.io.fits.getdata(IN))")),
    (b"\xd0\xcf\x11\xe0", WORKBOOK),
    (b"RDX", R_DATA),
    (b"X\n\0\0\0", R_DATA),
    (b"\x89PNG", IMAGE),
    (b"\xff\xd8\xff", IMAGE),
    (b"II*\0", IMAGE),
    (b"MM\0*", IMAGE),
    (b"BZh9", ("packed with bzip2", PACKED)),
    (b"\xfd7zXZ", ("packed with xz", PACKED)),
    (b"\x28\xb5\x2f\xfd", ("packed with zstd", PACKED)),
    (b"7z\xbc\xaf", ("a 7-Zip archive", PACKED)),
    (b"Rar!\x1a", ("a RAR archive", PACKED)),
    (b"\xff\xfe", UTF16),
    (b"\xfe\xff", UTF16),
];

fn sentence((name, remedy): Advice) -> String {
    format!("it is {name}, which rmo does not read. {remedy}")
}

/// What to do with the file that begins with `start`, if it is in a format that is not read.
pub fn advice(path: &Path, start: &[u8]) -> Option<String> {
    /// Where a tar archive has its signature.
    const TAR_OFFSET: usize = 257;
    let has_at = |offset, bytes: &[u8]| start.get(offset..).is_some_and(|s| s.starts_with(bytes));
    if let Some(&(_, advice)) = SIGNATURES.iter().find(|(bytes, _)| has_at(0, bytes)) {
        return Some(sentence(advice));
    }
    let text = String::from_utf8_lossy(start).to_lowercase();
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('%')).unwrap_or_default();
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let advice = if first.starts_with("@relation") {
        ARFF
    } else if first.starts_with("<!doctype html") || first.starts_with("<html") {
        ("a web page, not the data", "Download the raw file")
    } else if first.starts_with("<?xml") {
        ("XML", "Save the data as CSV, or a graph as an edge list")
    } else if has_at(TAR_OFFSET, b"ustar\0") || has_at(TAR_OFFSET, b"ustar  \0") {
        ("a tar archive", PACKED)
    } else if extension == "safetensors" {
        ("safetensors", "Convert it with numpy.savez(OUT, **safetensors.numpy.load_file(IN))")
    } else if extension == "jsonl" {
        ("JSON Lines", "Convert it with pandas.read_json(IN, lines=True).to_csv(OUT, index=False)")
    } else if extension == "mat" && start.iter().take(4).any(|&byte| byte == 0) {
        ("a MATLAB v4 file", "Load it in MATLAB or Octave, and save it with -v7")
    } else {
        return None;
    };
    Some(sentence(advice))
}

/// What to do with a zip file that has these members and no NumPy array.
pub fn zip_advice(members: &[String]) -> String {
    let has = |ending: &str| members.iter().any(|name| name.ends_with(ending));
    sentence(if has("data.pkl") {
        TORCH
    } else if has("[Content_Types].xml") || has("mimetype") {
        WORKBOOK
    } else {
        ("a zip file with no NumPy arrays in it", PACKED)
    })
}
