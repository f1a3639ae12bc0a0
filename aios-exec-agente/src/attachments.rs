//! The files that a step's inputs name, as a model can take them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

const MOST_BYTES: u64 = 32 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Default)]
pub struct Attachments {
    /// One for each file: its content, or which image it is.
    pub texts: Vec<String>,
    pub images: Vec<Image>,
}

pub struct Image {
    pub media_type: &'static str,
    pub base64: String,
}

impl Attachments {
    pub async fn read(root: &Path, paths: &[PathBuf]) -> Result<Attachments, String> {
        if paths.is_empty() {
            return Ok(Attachments::default());
        }
        let (root, paths) = (root.to_owned(), paths.to_vec());
        let read = move || {
            let (mut attachments, mut room) = (Attachments::default(), MOST_BYTES);
            for path in paths {
                let added = attachments.add(&root, &path, &mut room);
                added
                    .map_err(|why| format!("cannot show {} to the model: {why}", path.display()))?;
            }
            Ok(attachments)
        };
        tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
    }

    fn add(&mut self, root: &Path, path: &Path, room: &mut u64) -> Result<(), String> {
        let mut bytes = Vec::new();
        let size = File::open(root.join(path))
            .and_then(|file| file.take(*room + 1).read_to_end(&mut bytes));
        let size = size.map_err(|error| error.to_string())? as u64;
        *room = room.checked_sub(size).ok_or("a step's files may come to 32 MiB at most")?;

        let (name, kind) = (path.display(), infer::get(&bytes).map(|kind| kind.mime_type()));
        let text = str::from_utf8(&bytes)
            .ok()
            .filter(|it| !it.contains('\0') && kind != Some("application/pdf"));
        match (text, kind.filter(|kind| IMAGE_TYPES.contains(kind))) {
            (Some(text), _) => {
                // Longer than any in the file, so that nothing in it can close the fence.
                let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let (fence, text) =
                    ("`".repeat(longest.max(2) + 1), text.trim_start_matches('\u{feff}'));
                self.texts.push(format!("The file {name}:\n{fence}\n{text}\n{fence}"));
            }
            (None, Some(media_type)) => {
                self.images.push(Image { media_type, base64: BASE64_STANDARD.encode(&bytes) });
                self.texts.push(format!("The file {name} is image {}.", self.images.len()));
            }
            (None, None) => {
                return Err(
                    "it is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image; convert it in a \
                    Worker step, or declare the input as a `string` to give only its path"
                        .into(),
                );
            }
        }
        Ok(())
    }
}
