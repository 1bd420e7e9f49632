//! Finding installed models by name.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use super::{ModelKind, catalog};
use crate::{Error, Result};

/// Hailo's apps keep vision and speech networks here too.
const APPS_FOLDER: &str = "/usr/local/hailo/resources/models/hailo10h";

/// The folders in which models are looked up by name.
///
/// A folder holds `<Name>.hef` files, or is one of hailo-ollama's, with `manifests/` and `blob/`.
/// Hailo's names (`Qwen2.5-1.5B-Instruct`) and hailo-ollama's (`qwen2.5:1.5b`, and old spellings)
/// find a model in either kind, whatever their case.
///
/// ```
/// for model in hailort_genai::ModelStore::system().list() {
///     println!("{}: {}", model.name, model.path.display());
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelStore {
    folders: Vec<PathBuf>,
}

/// A model in a [`ModelStore`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstalledModel {
    /// Hailo's name for it, or else the name that it is installed under.
    pub name: String,
    /// Its HEF.
    pub path: PathBuf,
    /// Its kind, going by its name.
    pub kind: ModelKind,
}

impl ModelStore {
    /// The folders in `HAILORT_MODEL_PATH` (separated by `:`), then that of Hailo's apps, then
    /// hailo-ollama's.
    pub fn system() -> Self {
        Self::system_with(None)
    }

    /// The system's folders, with one more after those from the environment.
    pub(crate) fn system_with(extra: Option<&Path>) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let chosen = variable("HAILORT_MODEL_PATH").unwrap_or_default();
        let home = variable("HOME").map(|home| Path::new(&home).join(".local/share"));
        let data = variable("XDG_DATA_HOME").map(PathBuf::from).or(home);
        let shares = data
            .into_iter()
            .chain(["/usr/local/share".into(), "/usr/share".into()]);
        Self::new(
            env::split_paths(&chosen)
                .filter(|folder| !folder.as_os_str().is_empty())
                .chain(extra.map(PathBuf::from))
                .chain([APPS_FOLDER.into()])
                .chain(shares.map(|share| share.join("hailo-ollama/models"))),
        )
    }

    /// These folders alone. Where two hold the same model, the earlier wins.
    pub fn new(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            folders: folders.into_iter().map(Into::into).collect(),
        }
    }

    /// The folders, in the order in which they are searched.
    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// The installed models, by name. In the folder of Hailo's apps, a HEF counts only if its name
    /// has a size such as `1.5B`, which leaves out their other networks. This reads the folders.
    pub fn list(&self) -> Vec<InstalledModel> {
        let found = self
            .folders
            .iter()
            .flat_map(|folder| hefs(folder).chain(self.pulled(folder)));
        let mut models: Vec<_> = found
            .map(|(name, path)| {
                let name = catalog::canonical(&name).to_owned();
                InstalledModel {
                    kind: catalog::kind(&name),
                    name,
                    path,
                }
            })
            .collect();
        models.sort_by_key(|model| catalog::fold(&model.name));
        models.dedup_by_key(|model| catalog::fold(&model.name));
        models
    }

    /// The model of this name. The name is never taken as a path, so it may come from a stranger.
    ///
    /// # Errors
    ///
    /// [`Error::ModelNotFound`], which lists what is installed.
    pub fn find(&self, name: &str) -> Result<InstalledModel> {
        let wanted = catalog::fold(catalog::canonical(
            name.strip_suffix(".hef").unwrap_or(name),
        ));
        let untagged = wanted.strip_suffix(":latest").unwrap_or(&wanted);
        let models = self.list();
        let exact = models
            .iter()
            .find(|model| catalog::fold(&model.name) == wanted);
        // As in Ollama, the tag may be left out, provided that one model alone fits.
        let mut loose = models.iter().filter(|model| {
            let own = [model.name.as_str()];
            let names = catalog::lookup(&model.name).map_or(&own[..], |known| known.names);
            names
                .iter()
                .any(|name| catalog::fold(name).split(':').next() == Some(untagged))
        });
        let found = exact
            .or_else(|| loose.next().filter(|_| loose.next().is_none()))
            .cloned();
        found.ok_or_else(|| Error::ModelNotFound {
            name: name.into(),
            installed: models.into_iter().map(|model| model.name).collect(),
            searched: self.folders.clone(),
        })
    }

    /// The models whose manifest is in this folder of hailo-ollama's and whose HEF is in any.
    fn pulled(&self, folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
        #[derive(Deserialize)]
        struct Manifest {
            hef_h10h: Option<String>,
            hef_filename: Option<String>,
        }
        let manifests = children(&folder.join("manifests")).flat_map(|(model, path)| {
            let tagged: Vec<_> = children(&path)
                .map(|(tag, path)| (format!("{model}:{tag}"), path))
                .collect();
            tagged.into_iter().chain([(model, path)])
        });
        manifests.filter_map(|(name, path)| {
            let json = fs::read_to_string(path.join("manifest.json")).ok()?;
            let manifest: Manifest = serde_json::from_str(json.trim_start_matches('\u{feff}'))
                .inspect_err(|error| tracing::warn!(?path, %error, "skipping a manifest"))
                .ok()?;
            let file = manifest
                .hef_filename
                .or(manifest.hef_h10h.map(|hash| format!("sha256_{hash}")))?;
            let mut places = self
                .folders
                .iter()
                .flat_map(|root| [root.join("blob").join(&file), root.join(&file)]);
            Some((name, places.find(|place| place.is_file())?))
        })
    }
}

fn hefs(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let is_mixed = folder.ends_with("resources/models/hailo10h");
    children(folder).filter_map(move |(file, path)| {
        let (name, extension) = file.rsplit_once('.')?;
        // A name that starts with a dot is a side file, such as macOS leaves on a copied disk.
        let is_hef = extension.eq_ignore_ascii_case("hef") && !name.starts_with('.');
        (is_hef && (!is_mixed || catalog::has_size(name))).then(|| (name.into(), path))
    })
}

fn children(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
}
