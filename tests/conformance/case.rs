//! The format of `tests/conformance/cases`, which `tests/conformance/README.md` describes.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The current two come first.
pub const ENGINES: [&str; 4] = ["tofu-1.11", "terraform-1.15", "tofu-1.9", "terraform-1.5"];

pub struct CaseFile {
    pub name: String,
    pub text: String,
    flags: Vec<String>,
}

pub struct Case {
    pub name: String,
    headers: Vec<(String, String)>,
    pub files: Vec<CaseFile>,
}

pub fn conformance_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance")
}

pub fn topics() -> Vec<String> {
    let files = fs::read_dir(conformance_folder().join("cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut topics: Vec<String> = files
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    topics.sort();
    topics
}

pub fn read_cases(topic: &str) -> Vec<Case> {
    let text =
        fs::read_to_string(conformance_folder().join(format!("cases/{topic}.cases"))).unwrap();
    format!("\n{text}")
        .split("\n=== ")
        .skip(1)
        .map(Case::parse)
        .collect()
}

pub fn recording_path(topic: &str) -> PathBuf {
    conformance_folder().join(format!("recorded/{topic}.json"))
}

pub fn read_recording(topic: &str) -> Value {
    fs::read(recording_path(topic))
        .map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap())
}

/// A JSON string in ASCII.
fn ascii_json(text: &str) -> String {
    let escaped = |unit: u16| {
        if unit < 0x7f {
            char::from(unit as u8).to_string()
        } else {
            format!("\\u{unit:04x}")
        }
    };
    json!(text)
        .to_string()
        .encode_utf16()
        .map(escaped)
        .collect()
}

impl Case {
    fn parse(text: &str) -> Case {
        let mut lines = text.trim_end_matches('\n').split('\n');
        let mut case = Case {
            name: lines.next().unwrap().trim().to_owned(),
            headers: Vec::new(),
            files: Vec::new(),
        };
        for line in lines {
            if let Some(header) = line
                .strip_prefix("-- ")
                .and_then(|rest| rest.strip_suffix(" --"))
            {
                let (name, flags) = header
                    .strip_suffix(']')
                    .and_then(|rest| rest.rsplit_once(" ["))
                    .unwrap_or((header, ""));
                let mut flags: Vec<String> = flags
                    .split_terminator(',')
                    .map(|flag| flag.trim().to_owned())
                    .collect();
                flags.sort();
                case.files.push(CaseFile {
                    name: name.to_owned(),
                    text: String::new(),
                    flags,
                });
            } else if let Some(file) = case.files.last_mut() {
                file.text.extend([line, "\n"]);
            } else if let Some((key, value)) = line.split_once(": ") {
                case.headers.push((key.to_owned(), value.to_owned()));
            }
        }
        case
    }

    pub fn all(&self, key: &str) -> Vec<&str> {
        self.headers
            .iter()
            .filter(|(own, _)| own == key)
            .map(|(_, value)| value.as_str())
            .collect()
    }

    pub fn has(&self, key: &str) -> bool {
        !self.all(key).is_empty()
    }

    pub fn arguments(&self) -> Vec<String> {
        shell_words::split(self.all("args").first().unwrap_or(&"plan")).unwrap()
    }

    /// What tfguard is called with: `check`, or the engine's arguments for the wrapper.
    #[allow(dead_code, reason = "recording does not run tfguard")]
    pub fn own_arguments(&self) -> Vec<String> {
        match self.all("check").first() {
            Some(line) => shell_words::split(&format!("check {line}")).unwrap(),
            None => self.arguments(),
        }
    }

    fn environment(&self) -> Vec<(&str, &str)> {
        self.all("env")
            .into_iter()
            .map(|pair| pair.split_once('=').unwrap())
            .collect()
    }

    fn input(&self) -> Option<String> {
        self.has("stdin").then(|| {
            self.all("stdin")
                .iter()
                .flat_map(|line| [*line, "\n"])
                .collect()
        })
    }

    /// The flags before the command, and the variable flags after it, unless it has a positional argument.
    pub fn variable_arguments(&self) -> Option<(Vec<String>, Vec<String>)> {
        let arguments = self.arguments();
        let command = arguments
            .iter()
            .position(|argument| !argument.starts_with('-'))?;
        let (mut kept, mut rest) = (Vec::new(), arguments[command + 1..].iter().cloned());
        while let Some(argument) = rest.next() {
            match argument.strip_prefix('-')?.trim_start_matches('-') {
                "var" | "var-file" => kept.extend([argument, rest.next()?]),
                flag if flag.starts_with("var=") || flag.starts_with("var-file=") => {
                    kept.push(argument)
                }
                _ => {}
            }
        }
        Some((arguments[..command].to_vec(), kept))
    }

    /// Changes whenever something changes that an engine would see.
    pub fn digest(&self) -> String {
        let list = |items: &[String]| {
            items
                .iter()
                .map(|item| ascii_json(item))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let environment: Vec<String> = self
            .environment()
            .iter()
            .map(|(name, value)| format!("{}: {}", ascii_json(name), ascii_json(value)))
            .collect();
        let files: Vec<String> = self
            .files
            .iter()
            .map(|file| {
                format!(
                    "{}: [{}, [{}]]",
                    ascii_json(&file.name),
                    ascii_json(&file.text),
                    list(&file.flags)
                )
            })
            .collect();
        let input = self
            .input()
            .map_or("null".to_owned(), |input| ascii_json(&input));
        let settings = self
            .all("providers")
            .into_iter()
            .chain(self.all("terragrunt"));
        let settings: String = settings
            .map(|text| format!(", {}", ascii_json(text)))
            .collect();
        let text = format!(
            "[[{}], {{{}}}, {input}, {{{}}}{settings}]",
            list(&self.arguments()),
            environment.join(", "),
            files.join(", ")
        );
        Sha256::digest(text)
            .iter()
            .take(6)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    pub fn unpack(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in &self.files {
            let (path, has) = (folder.path().join(&file.name), |flag: &str| {
                file.flags.iter().any(|own| own == flag)
            });
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if has("symlink") {
                std::os::unix::fs::symlink(file.text.trim(), path).unwrap();
                continue;
            }
            let text = if has("no-eol") {
                file.text.trim_end_matches('\n')
            } else {
                &file.text
            };
            let text = if has("crlf") {
                text.replace('\n', "\r\n")
            } else {
                text.to_owned()
            };
            let text = if has("bom") || has("utf-16") {
                format!("\u{feff}{text}")
            } else {
                text
            };
            let bytes: Vec<u8> = match () {
                _ if has("utf-16") => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                _ if has("latin-1") => text.chars().map(|c| c as u8).collect(),
                _ => text.into_bytes(),
            };
            fs::write(path, bytes).unwrap();
        }
        folder
    }

    /// Runs a program in the unpacked case, with the case's environment and input and nothing of this machine's.
    pub fn run(&self, command: &mut Command, folder: &Path, extra: &[(&str, &str)]) -> Output {
        command
            .current_dir(folder)
            .env_clear()
            .env("HOME", folder)
            .env("PATH", "/usr/bin:/bin");
        command
            .envs([
                ("CHECKPOINT_DISABLE", "1"),
                ("TF_CLI_CONFIG_FILE", "/dev/null"),
            ])
            .envs(self.environment())
            .envs(extra.iter().copied());
        let input = self.input().map_or(Stdio::null(), |text| {
            let (reader, mut writer) = std::io::pipe().unwrap();
            writer.write_all(text.as_bytes()).unwrap();
            reader.into()
        });
        command.stdin(input).output().unwrap()
    }
}
