//! Does what a page of the manual says, block by block.
//!
//! | block | what is done with it |
//! |---|---|
//! | `sh` | each line is run, and must exit 0, or as its comment `# exits N` says |
//! | `console` | each line must be in the output of the last `sh` block. `…` stands for any text |
//! | `diff file=PATH` | that change is made |
//! | any other with `file=PATH` | that file is written |

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use regex::Regex;

use crate::support::{Project, Ran, repository};

pub struct Reader {
    /// It holds the working folder, and all that a page writes beside that.
    pub project: Project,
    pub dir: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
    printed: String,
}

impl Reader {
    /// In an empty folder.
    pub fn with_path(path: OsString) -> Self {
        let project = Project::bare();
        let dir = project.path("work");
        fs::create_dir(&dir).unwrap();
        project.write("gitconfig", "[user]\nname = Test\nemail = test@example.invalid");
        let variables = vec![("PATH", path), ("GIT_CONFIG_GLOBAL", project.path("gitconfig").into())];
        Self { project, dir, variables, printed: String::new() }
    }

    pub fn follow(mut self, page: &str) -> Self {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        for (info, body) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            match (info, info.split_once(" file=")) {
                ("sh", _) => self.printed = body.lines().map(|line| self.run(line)).collect(),
                ("console", _) => body.lines().for_each(|line| self.was_printed(line)),
                (_, Some(("diff", file))) => self.change(file, body),
                (_, Some((_, file))) => self.write(file, body),
                _ => {}
            }
        }
        self
    }

    pub fn run(&mut self, line: &str) -> String {
        let code = line.split_once("# exits ").map_or(0, |(_, code)| code[..1].parse().unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("trap 'pwd >\"$LAST_FOLDER\"' EXIT\n{line}")]).current_dir(&self.dir);
        bash.envs(self.variables.clone()).env("LAST_FOLDER", self.project.path("last-folder"));
        let ran = Ran::of(bash.env_remove("CARGO_TARGET_DIR").stdin(Stdio::null()));
        assert_eq!(ran.code, Some(code), "{line}\n{}", ran.output());
        self.dir = self.project.read("last-folder").trim_end().into();
        ran.output()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.dir.join(file)).unwrap()
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.dir.join(file).parent().unwrap()).unwrap();
        fs::write(self.dir.join(file), text).unwrap();
    }

    fn was_printed(&self, line: &str) {
        let pattern = Regex::new(&format!("(?m)^{}$", regex::escape(line).replace('…', ".*"))).unwrap();
        assert!(pattern.is_match(&self.printed), "no line is\n{line}\nin\n{}", self.printed);
    }

    fn change(&self, file: &str, diff: &str) {
        let without = |sign| diff.lines().filter(|it| !it.starts_with(sign)).flat_map(|it| [&it[1..], "\n"]).collect();
        let (old, new, text): (String, String, _) = (without('+'), without('-'), self.read(file));
        assert!(text.contains(&old), "{file} lacks\n{old}");
        self.write(file, &text.replacen(&old, &new, 1));
    }
}
