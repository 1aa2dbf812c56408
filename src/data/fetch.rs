//! Downloads the paper's data, checks it and converts it to rmo's layout.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use faer::linalg::solvers::DenseSolveCore;
use faer::{MatRef, Side};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::Proxy;
use ureq::tls::{RootCerts, TlsConfig};

use super::published::{self, Conversion, Original, Publication};
use super::source::Request;
use super::{Content, Loaded, SampleShape, Source, Split, Values, format, layout, load, open};
use crate::{Error, Result, files};

/// How to fetch a data set.
#[derive(Debug, Clone)]
pub struct Fetch {
    /// A folder or URL that holds the published files, in place of their home.
    pub from: Option<String>,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// Whether to replace a file in the cache that rmo did not write.
    pub force: bool,
}

impl Fetch {
    /// Fetches the set called `name` into the cache. A failure leaves nothing there.
    pub fn run(&self, name: &str) -> Result<Loaded> {
        let (publication, out) = published::find(name)?;
        let is_input = |original: &Original| {
            let place = |suffix| {
                Path::new(self.from.as_deref().unwrap_or_default())
                    .join(format!("{}{suffix}", original.name))
            };
            publication.suffixes.iter().any(|suffix| files::is_same_file(&place(suffix), &out))
        };
        if self.from.is_some() && publication.files.iter().any(is_input) {
            return Err(Error::in_file(&out, "this command reads it, and never replaces an input"));
        } else if out.exists() && !self.force && !layout::is_ours(&out) {
            return Err(Error::in_file(
                &out,
                "rmo did not write it. Move it, or pass --force to replace it",
            ));
        }
        self.convert(publication, &out)
    }

    fn convert(&self, publication: &Publication, out: &Path) -> Result<Loaded> {
        let scratch = tempfile::tempdir().map_err(|e| Error::writing(&std::env::temp_dir(), e))?;
        let save = |original: &Original| {
            let path = scratch.path().join(original.name);
            let bytes = self.download(publication, original)?;
            std::fs::write(&path, bytes).map_err(|cause| Error::writing(&path, cause))?;
            Ok(path)
        };
        let paths = publication.files.iter().map(save).collect::<Result<Vec<PathBuf>>>()?;
        let source = Source::default();
        let mut loaded =
            load::read(&open::files(&paths, &source)?, Request { source: &source, wanted: None })?;
        if let Content::Samples(samples) = &mut loaded.dataset.content {
            let samples = Arc::make_mut(samples);
            for split in [&mut samples.train].into_iter().chain(&mut samples.test) {
                match publication.conversion {
                    Conversion::Scale(scale) => split.scale = scale,
                    Conversion::InverseSquare => inverse_square(split)?,
                }
            }
        }
        layout::write(out, &loaded.dataset.content)?;
        Ok(loaded)
    }

    /// The checked bytes of one file, from the first place that has them.
    fn download(&self, publication: &Publication, original: &Original) -> Result<Vec<u8>> {
        let homes = self.from.as_deref().map_or(publication.homes.into(), |from| vec![from]);
        let mut failures = Vec::new();
        for home in &homes {
            for suffix in publication.suffixes {
                let place = format!("{}/{}{suffix}", home.trim_end_matches('/'), original.name);
                match self.open(&place).and_then(|bytes| verified(bytes, original)) {
                    Ok(bytes) => return Ok(bytes),
                    Err(cause) => failures.push(format!("{place}: {cause}")),
                }
            }
        }
        let message = format!("cannot fetch {}. {}", original.name, failures.join("; "));
        Err(if is_url(homes[0]) { Error::Failed(message) } else { Error::Input(message) })
    }

    fn open(&self, place: &str) -> io::Result<Box<dyn Read>> {
        if !is_url(place) {
            return Ok(Box::new(std::fs::File::open(place)?));
        }
        #[allow(
            deprecated,
            reason = "it lacks post-quantum secrecy, which public files do not need"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let limit = Some(self.timeout);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy(place)?)
            .timeout_resolve(limit)
            .timeout_connect(limit)
            .timeout_per_write(limit)
            .timeout_per_read(limit);
        let response = config.build().new_agent().get(place).call().map_err(io::Error::other)?;
        Ok(Box::new(response.into_body().into_reader()))
    }
}

/// The proxy that the environment sets for `url`. One that cannot be used is an error, where ureq
/// by itself would connect directly.
fn proxy(url: &str) -> io::Result<Option<Proxy>> {
    let variable = |name: &str| {
        let set =
            |name: String| Some((std::env::var_os(&name).filter(|value| !value.is_empty())?, name));
        set(name.into()).or_else(|| set(name.to_uppercase()))
    };
    // The other scheme's proxy comes last: a redirect may change the scheme.
    let names = match url.starts_with("https:") {
        true => ["https_proxy", "all_proxy", "http_proxy"],
        false => ["http_proxy", "all_proxy", "https_proxy"],
    };
    let Some((address, name)) = names.into_iter().find_map(variable) else { return Ok(None) };
    // The address may hold a password, so the message leaves it out.
    let unusable = |_| {
        io::Error::other(format!(
            "{name} is not the address of an HTTP, HTTPS or SOCKS proxy. Correct it or unset it"
        ))
    };
    let given = Proxy::new(&address.to_string_lossy()).map_err(unusable)?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    proxy = given.username().into_iter().fold(proxy, |proxy, name| proxy.username(name));
    proxy = given.password().into_iter().fold(proxy, |proxy, word| proxy.password(word));
    let exempt = variable("no_proxy").unwrap_or_default().0.to_string_lossy().into_owned();
    let hosts = exempt.split(',').map(str::trim).filter(|host| !host.is_empty());
    hosts.fold(proxy, |proxy, host| proxy.no_proxy(host)).build().map(Some).map_err(unusable)
}

fn is_url(place: &str) -> bool {
    place.contains("://")
}

/// Reads and unpacks a file, with progress, and checks that it is the published one.
fn verified(bytes: impl Read, original: &Original) -> io::Result<Vec<u8>> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let style = style.map_err(io::Error::other)?;
    let progress = ProgressBar::new(original.size).with_style(style).with_message(original.name);
    let mut all = Vec::new();
    let unpacked = format::input::unpacked(BufReader::new(bytes))?;
    let outcome = progress.wrap_read(unpacked).take(original.size + 1).read_to_end(&mut all);
    progress.finish_and_clear();
    outcome.map_err(|cause| {
        io::Error::other(format!("stopped after {} bytes ({cause})", all.len()))
    })?;
    let found: String = Sha256::digest(&all).iter().map(|byte| format!("{byte:02x}")).collect();
    if found != original.sha256 {
        return Err(io::Error::other(format!("its SHA-256 is {found}, not {}", original.sha256)));
    }
    Ok(all)
}

/// Replaces each matrix A by A⁻².
fn inverse_square(split: &mut Split) -> Result<()> {
    let not_spd = || Error::input("the published matrices are not positive definite");
    let (SampleShape::Spd(side), Values::F64(values)) = (split.shape, &mut split.values) else {
        return Err(not_spd());
    };
    for matrix in values.chunks_exact_mut(side * side) {
        let root = MatRef::from_row_major_slice(matrix, side, side);
        let inverse = root.llt(Side::Lower).map_err(|_| not_spd())?.inverse();
        for (at, value) in matrix.iter_mut().enumerate() {
            // Plain sums keep the result exactly symmetric.
            *value = (0..side).map(|k| inverse[(k, at / side)] * inverse[(k, at % side)]).sum();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::data::Wanted;

    /// Serves `body` once on loopback.
    fn serve(body: Vec<u8>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        });
        url
    }

    #[test]
    fn a_gzipped_download_is_checked_converted_and_stored() {
        // An IDX file with the one matrix [2 1; 1 1], whose inverse is [1 −1; −1 2].
        let idx = [0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 2, 2, 1, 1, 1];
        static FILES: [Original; 1] = [Original {
            name: "roots",
            size: 20,
            sha256: "db393c6806522fe672fb24f01963820424e548045e1e4bd424965610f173c4a5",
        }];
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(&idx).unwrap();
        let fetch = Fetch {
            from: Some(serve(packed.finish().unwrap())),
            timeout: Duration::from_secs(30),
            force: false,
        };
        let publication = Publication {
            name: "roots",
            homes: &[],
            suffixes: &[".gz"],
            files: &FILES,
            conversion: Conversion::InverseSquare,
        };
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("roots.h5");
        fetch.convert(&publication, &out).unwrap();

        let stored = load::load(&Source::named(out.to_str().unwrap()), Wanted::Spd).unwrap();
        let Content::Samples(samples) = stored.dataset.content else { panic!("not samples") };
        assert_eq!(samples.train.count(), 1);
        for (found, expected) in samples.train.values.iter().zip([2.0, -3.0, -3.0, 5.0]) {
            assert!((found - expected).abs() < 1e-13, "{found} is not {expected}");
        }
    }
}
