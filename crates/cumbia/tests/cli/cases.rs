//! The small programs in `test-data/cases`, each modelled on a bug that other compilers have had.
//!
//! A file's first lines give its result (`accept`, `warning LINE` or `error LINE`), its flags and its number of kernels.

use crate::{Project, test_data};

#[test]
fn each_case_gives_its_stated_result() {
    let cases: Vec<_> = test_data("cases").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(cases.len() > 20);
    for path in cases {
        let (name, source) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        let text = String::from_utf8_lossy(&source);
        let header = |key| text.lines().find_map(|line| Some(line.split_once(key)?.1.trim())).unwrap();
        let project = Project::new(&[]);
        project.write(name, &source);
        let cumbia = |command: &str| {
            let line = format!("{command} {name} -arch=sm_90 --message-format short {}", header("// flags:"));
            project.cumbia(line.trim_end())
        };
        match header("// expect:").split_once(' ') {
            Some((severity, line)) => {
                let messages = cumbia("check").failed(i32::from(severity == "error"));
                let first = messages.lines().next().unwrap_or_default();
                assert!(
                    first.starts_with(&format!("{name}:{line}:")) && first.contains(&format!(" {severity}: ")),
                    "{name}: {messages}"
                );
            }
            None => {
                let kernels = cumbia("build --emit ptx -o -").ok().matches(".entry").count();
                assert_eq!(kernels.to_string(), header("// kernels:"), "{name}");
                cumbia(if text.contains("main(") { "run --device sim" } else { "build -c" }).ok();
            }
        }
    }
}
