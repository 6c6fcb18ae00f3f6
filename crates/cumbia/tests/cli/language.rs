//! The C++ language: programs that check themselves, and lines that must be refused.

use super::*;

fn sources(directory: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(test_data(directory)).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cpp")).collect();
    assert!(!paths.is_empty());
    paths
}

/// A file's first line may ask for another standard.
fn standard(text: &str) -> &str {
    text.lines()
        .next()
        .and_then(|line| line.strip_prefix("// "))
        .filter(|flag| flag.starts_with("-std="))
        .unwrap_or("-std=c++17")
}

#[test]
fn programs_pass_their_own_checks() {
    let project = Project::new(&[]);
    for path in sources("language") {
        let text = fs::read_to_string(&path).unwrap();
        for level in ["-O0", "-O2"] {
            let finished = finish(project.command(&format!("run -w {level} {}", standard(&text))).arg(&path));
            assert_eq!(finished.status, Some(0), "{} {level}\n{}{}", path.display(), finished.stdout, finished.stderr);
        }
    }
}

#[test]
fn each_mistake_gets_one_diagnostic() {
    let project = Project::new(&[]);
    for path in sources("refused") {
        let text = fs::read_to_string(&path).unwrap();
        let marked = text
            .lines()
            .zip(1..)
            .filter_map(|(line, number)| Some(format!("{number}: {}", line.rsplit_once("  // ")?.1)));
        let output =
            finish(project.command(&format!("check -Wall --message-format json {}", standard(&text))).arg(&path))
                .stdout;
        let events = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let found = events.filter_map(|event| Some(format!("{}: {}", event["line"], event["code"].as_str()?)));
        assert_eq!(found.collect::<Vec<_>>(), marked.collect::<Vec<_>>(), "{}", path.display());
    }
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let project = Project::new(&[(
        "a.cpp",
        "#include <vector>\nint f(std::vector<int> v, int count) { v.push_bak(1); return cuont; }\nstd::vectr<int> w;",
    )]);
    let errors = project.cumbia("check a.cpp").failed(1);
    for name in ["push_back", "count", "vector"] {
        assert!(errors.contains(&format!("did you mean `{name}`?")), "{errors}");
    }
}
