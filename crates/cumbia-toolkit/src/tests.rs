//! Finding, installing from a loopback index, and running the tools.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use expect_test::expect;
use sha2::{Digest, Sha256};

use super::*;
use crate::install::Wheel;

const FILES: [&str; 4] =
    ["include/cuda_runtime.h", "nvvm/libdevice/libdevice.10.bc", "bin/ptxas", "lib/libcudart.so.13"];
const WHEEL: &str = "mock_toolkit-1-py3-none-any.whl";

fn create(root: &Path, files: &[&str]) {
    for file in files.iter().map(|file| root.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
}

/// Serves one wheel, and returns the index's URL, the wheel's checksum and a count of requests.
fn serve() -> (String, String, Arc<AtomicUsize>) {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for file in FILES {
        archive.start_file(format!("nvidia/cu13/{file}"), zip::write::SimpleFileOptions::default()).unwrap();
    }
    let wheel = archive.finish().unwrap().into_inner();
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let url = format!("http://{}/simple", listener.local_addr().unwrap());
    let result = (url, format!("{:x}", Sha256::digest(&wheel)), requests.clone());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            requests.fetch_add(1, Ordering::SeqCst);
            let page = format!("<a href='old.whl'>old</a><a href=\"../../files/{WHEEL}#sha256=0\">new</a>");
            let (status, body) = match request[0].split(' ').nth(1).unwrap() {
                "/simple/mock-toolkit/" => (200, page.as_bytes()),
                path if path == format!("/files/{WHEEL}") => (200, &wheel[..]),
                _ => (404, &[][..]),
            };
            write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(body).unwrap();
        }
    });
    result
}

#[test]
fn concurrent_installs_download_once_from_the_configured_index() {
    let ((url, sha256, requests), directory) = (serve(), tempfile::tempdir().unwrap());
    let (configuration, root) = (directory.path().join("pip.conf"), directory.path().join("caché dir/cuda"));
    fs::write(&configuration, format!("[install]\nindex_url = {url}/missing\nextra-index-url =\n  {url}\n")).unwrap();
    let environment = |name: &str| (name == "PIP_CONFIG_FILE").then(|| configuration.clone().into());
    let wheels = [Wheel { file: WHEEL, size: 4096, sha256: &sha256 }];
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| install::install(&root, &wheels, &environment, Network::Allowed).unwrap());
        }
    });
    assert_eq!(requests.load(Ordering::SeqCst), 3);
    Toolkit::at(&root).unwrap();
    assert!(root.join("lib64/libcudart.so").is_file());
}

#[test]
fn failed_installs_leave_no_toolkit() {
    let ((url, ..), directory) = (serve(), tempfile::tempdir().unwrap());
    let root = directory.path().join("cuda");
    let environment = |name: &str| match name {
        "PIP_INDEX_URL" => Some(url.replace("://", "://user:secret@").into()),
        "PIP_CONFIG_FILE" => Some("/dev/null".into()),
        _ => None,
    };
    let fail = |file, network| {
        let error = install::install(&root, &[Wheel { file, size: 4096, sha256: "0" }], &environment, network);
        format!("{:#}\n", error.unwrap_err()).replace(&url, "INDEX")
    };
    let errors =
        [fail(WHEEL, Network::Offline), fail(WHEEL, Network::Allowed), fail("mock_toolkit-2.whl", Network::Allowed)];
    expect![[r#"
        the CUDA toolkit cannot be fetched offline: run `cumbia toolkit install` when online, or pass --cuda-path
        cannot fetch mock_toolkit-1-py3-none-any.whl: the download does not have the pinned checksum
        cannot fetch mock_toolkit-2.whl: INDEX: the index does not list this file
    "#]]
    .assert_eq(&errors.concat());
    assert!(!root.exists());
}

#[test]
fn toolkits_are_found_in_order() {
    let directory = tempfile::tempdir().unwrap();
    let base = directory.path().canonicalize().unwrap();
    let roots = ["path", "system", &format!("cache/{}", install::DIRECTORY)].map(|name| base.join(name));
    roots.iter().for_each(|root| create(root, &FILES));
    let environment = |name: &str| match name {
        "PATH" => Some(base.join("path/bin").into()),
        "CUMBIA_CACHE_DIR" => Some(base.join("cache").into()),
        _ => None,
    };
    let find = |flag| Toolkit::find_in(flag, &environment, &roots[1]);
    assert_eq!(find(Some(&roots[2])).unwrap().unwrap().root(), roots[2]);
    assert_eq!(find(Some(&base)).unwrap_err().to_string(), "--cuda-path does not name a usable CUDA toolkit");
    for root in &roots {
        assert_eq!(find(None).unwrap().unwrap().root(), root);
        fs::remove_dir_all(root).unwrap();
    }
    assert_eq!(find(None).unwrap(), None);
}

#[test]
fn a_gcc_without_cpp_headers_is_passed_over() {
    let root = tempfile::tempdir().unwrap();
    let files =
        ["lib/gcc/x86_64-linux-gnu/13/crtbegin.o", "lib/gcc/x86_64-linux-gnu/14/crtbegin.o", "include/c++/13/vector"];
    create(&root.path().join("usr"), &files);
    let host = Host::find_under(root.path()).unwrap();
    assert_eq!(host.gcc_version, 13);
    assert_eq!(host.include_dirs, ["usr/include/c++/13", "usr/include"].map(|directory| root.path().join(directory)));
}

#[test]
fn the_tools_assemble_pack_and_complain() {
    let toolkit = Toolkit::find_or_install(None, Network::Allowed).unwrap();
    let ptx = b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry idle() { ret; }\n";
    let assembly = toolkit.assembler("75", &["-v".to_owned()]).unwrap().assemble(ptx).unwrap();
    let [usage] = &assembly.resource_usage()[..] else { panic!("{}", assembly.log) };
    assert!(usage.kernel == "idle" && usage.registers > 0);
    let images =
        [Image::Cubin { architecture: "75", bytes: &assembly.cubin }, Image::Ptx { architecture: "75", bytes: ptx }];
    assert_eq!(toolkit.fatbinary(&images).unwrap(), toolkit.fatbinary(&images).unwrap());
    let error = toolkit.assembler("75", &[]).unwrap().assemble(&b"nonsense\n".repeat(100_000)).err().unwrap();
    assert!(error.downcast::<Refusal>().unwrap().log.contains("PTX, line 1;"));
}
