//! Finds every array of an HDF5 file, through hard, soft and external links and virtual layouts.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use hdf5::{H5Dataset, H5File, H5Group, Hdf5Error, LinkClass};

use super::array::damaged;

/// How deep groups, or virtual arrays that draw on others, may nest.
const MAX_DEPTH: usize = 64;

/// How many names links may add. A few groups that link to each other can have billions of paths.
const MAX_ALIASES: usize = 100_000;

/// An array, and how it was reached.
pub struct Member {
    pub array: H5Dataset,
    /// The size of the file that holds it, in bytes.
    pub file_size: u64,
    /// Whether a link gave it this name.
    pub is_alias: bool,
}

/// All that a file's root leads to, by path with no leading slash.
#[derive(Default)]
pub struct Tree {
    /// Each array, or why it cannot be opened.
    pub arrays: BTreeMap<String, Result<Member, String>>,
    pub groups: BTreeMap<String, H5Group>,
    /// The other files that arrays are in.
    pub linked: Vec<PathBuf>,
}

/// Opens a file for reading.
pub fn open_file(path: &Path) -> hdf5::Result<H5File> {
    // A lock would refuse a file that a notebook holds open, or one on a cluster file system.
    H5File::options().no_locking().open(path)
}

impl Tree {
    /// Walks `file`, which is at `path`.
    pub fn of(file: &H5File, path: &Path) -> Result<Self, String> {
        let names = file.dataset_names().map_err(damaged)?;
        let own = names.iter().map(|name| name.trim_start_matches('/').into()).collect();
        let mut walk = Walk { file, own, ancestors: Vec::new(), aliases: 0, tree: Self::default() };
        walk.group(&file.root_group(), "", path)?;
        Ok(walk.tree)
    }

    /// Removes the arrays inside `group`, and names them relative to it.
    pub fn take_group(&mut self, group: &str) -> BTreeMap<String, Result<Member, String>> {
        // `0` is the character after `/`, so this range is everything in the group.
        let inside = self.arrays.extract_if(format!("{group}/")..format!("{group}0"), |_, _| true);
        inside.map(|(path, member)| (path[group.len() + 1..].into(), member)).collect()
    }
}

struct Walk<'a> {
    file: &'a H5File,
    /// The paths of the file's arrays, one for each.
    own: HashSet<String>,
    /// The path and the members of each group above the current one.
    ancestors: Vec<(String, Vec<String>)>,
    aliases: usize,
    tree: Tree,
}

impl Walk<'_> {
    /// Visits a group of the file `home`. `prefix` is its path, ending in a slash unless empty.
    fn group(&mut self, group: &H5Group, prefix: &str, home: &Path) -> Result<(), String> {
        let names = group.link_names().map_err(damaged)?;
        if self.is_loop(prefix, &names) {
            return Ok(());
        } else if self.ancestors.len() > MAX_DEPTH {
            return Err(format!("groups nest more than {MAX_DEPTH} deep"));
        }
        self.ancestors.push((prefix.into(), names.clone()));
        for name in names {
            let path = format!("{prefix}{name}");
            if let Err(cause) = self.member(group, &name, &path, home) {
                self.tree.arrays.insert(path, Err(cause));
            }
            if self.aliases > self.own.len() + MAX_ALIASES {
                return Err(format!("its links give arrays and groups over {MAX_ALIASES} names"));
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    /// Whether the group at `prefix` is one of its own ancestors. The crate does not tell objects
    /// apart, so the sign is that the way from a like ancestor can be gone again and again.
    fn is_loop(&self, prefix: &str, names: &[String]) -> bool {
        const LAPS: usize = 3;
        self.ancestors.iter().filter(|(_, members)| members == names).any(|(above, _)| {
            let further = format!("{prefix}{}", prefix[above.len()..].repeat(LAPS));
            !matches!(
                self.file.root_group().group(further.trim_end_matches('/')),
                Err(Hdf5Error::NotFound(_))
            )
        })
    }

    fn member(
        &mut self,
        group: &H5Group,
        name: &str,
        path: &str,
        home: &Path,
    ) -> Result<(), String> {
        let is_alias = !self.own.contains(path);
        self.aliases += usize::from(is_alias);
        let link = group.link_class(name).map_err(damaged)?;
        let mut home = home.to_owned();
        if let LinkClass::External { file, .. } = &link {
            home = locate(file, &home, "HDF5_EXT_PREFIX")
                .ok_or_else(|| format!("it links to the file {file}, which is missing"))?;
            self.tree.linked.push(home.clone());
        }
        let failure = match self.file.dataset(path) {
            Ok(array) => {
                check_sources(&array, &home, &mut self.tree.linked, 0)?;
                let file_size = home.metadata().map_err(|cause| cause.to_string())?.len();
                self.tree.arrays.insert(path.into(), Ok(Member { array, file_size, is_alias }));
                return Ok(());
            }
            Err(failure) => failure,
        };
        match (group.group(name), link) {
            (Ok(inner), _) => {
                self.group(&inner, &format!("{path}/"), &home)?;
                self.tree.groups.insert(path.into(), inner);
                Ok(())
            }
            _ if group.named_datatype(name).is_ok() => Ok(()),
            (_, LinkClass::Soft { path }) => Err(format!("it links to {path}, which is missing")),
            (_, LinkClass::External { file, path }) => {
                Err(format!("it links to {path} in {file}, which cannot be opened ({failure})"))
            }
            _ => Err(damaged(failure)),
        }
    }
}

/// Where HDF5 finds the file that `home` calls `name`. The variable `prefix` may list folders.
fn locate(name: &str, home: &Path, prefix: &str) -> Option<PathBuf> {
    let (given, folder) = (Path::new(name), home.parent()?);
    let relative = if given.is_absolute() { Path::new(given.file_name()?) } else { given };
    let listed = std::env::var(prefix)
        .unwrap_or_default()
        .replace("${ORIGIN}", &folder.join(".").to_string_lossy());
    let real_folder = home.canonicalize().ok()?.parent()?.to_owned();
    let folders = std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let folders = folders.chain([folder.into(), PathBuf::new(), real_folder]);
    let absolute = given.is_absolute().then(|| given.into());
    absolute
        .into_iter()
        .chain(folders.map(|folder| folder.join(relative)))
        .find(|path| path.is_file())
}

/// Checks that a virtual array has all its sources. HDF5 reads zeros in place of one that it lacks.
fn check_sources(
    array: &H5Dataset,
    home: &Path,
    linked: &mut Vec<PathBuf>,
    depth: usize,
) -> Result<(), String> {
    let external = array.external_files().map_err(damaged)?;
    linked.extend(
        external.iter().flat_map(|segment| locate(&segment.name, home, "HDF5_EXTFILE_PREFIX")),
    );
    if array.storage_layout().map_err(damaged)? != hdf5::StorageLayout::Virtual {
        return Ok(());
    } else if depth > MAX_DEPTH {
        return Err("it is a virtual array that draws on itself".into());
    }
    let shape = array.shape().map_err(damaged)?;
    let (mut covered, mut checked) = (0u64, HashSet::new());
    for mapping in array.virtual_mappings().map_err(damaged)? {
        // An unlimited mapping reaches only as far as the sources that are there.
        if mapping.virtual_selection.unlim_dim().is_some() {
            covered = u64::MAX;
            continue;
        }
        let boxes =
            mapping.virtual_selection.to_boxes(&shape).map_err(|cause| damaged(cause.into()))?;
        covered = boxes.iter().fold(covered, |sum, (_, lengths)| sum.saturating_add(size(lengths)));
        let (file, name) = (
            &mapping.source_file_name.replace("%%", "%"),
            &mapping.source_dset_name.replace("%%", "%"),
        );
        let path =
            if file == "." { Some(home.into()) } else { locate(file, home, "HDF5_VDS_PREFIX") };
        let path = path.ok_or_else(|| {
            format!("it is a virtual array, and its source file {file} is missing")
        })?;
        if checked.insert((path.clone(), name.clone())) {
            let source = open_file(&path).and_then(|file| file.dataset(name)).map_err(|cause| {
                format!("it is a virtual array, and its source {name} in {file} cannot be opened ({cause})")
            })?;
            check_sources(&source, &path, linked, depth + 1)?;
            linked.push(path);
        }
    }
    if covered < size(&shape) {
        return Err(format!(
            "it is a virtual array, and its sources fill only {covered} of its {} values",
            size(&shape)
        ));
    }
    Ok(())
}

fn size(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}
