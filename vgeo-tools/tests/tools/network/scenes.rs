//! Opening scenes by URL, and what it costs.

use std::{fs, path::Path};

use vgeo_build::{BuildOptions, samples};
use vgeo_format::{Geometry, HeadsFile, Instance, Manifest, Scene, SceneError, source::Storage};
use vgeo_tools::serve::{Fault, FaultyServer, full};

use super::client::{editing, redirect};

/// Writes a scene of `count` files that alternate between two containers, and returns those two.
pub fn write(folder: &Path, count: u32) -> [Vec<u8>; 2] {
    let containers =
        [3, 4].map(|sides| vgeo_build::build(samples::torus(8, sides), &BuildOptions::default()).unwrap().bytes);
    let lone = containers.each_ref().map(|bytes| Scene::from_container("torus", bytes.clone()).unwrap());
    let (heads, packed_heads) = HeadsFile::pack(lone.iter().flat_map(|scene| &scene.containers[0].head));
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(&heads.file), packed_heads).unwrap();
    let mut manifest = Manifest { heads: Some(heads), ..Manifest::default() };
    for index in 0..count {
        let (file, turn) = (format!("50% #{index}.vgeo"), index as usize % 2);
        fs::write(folder.join(&file), &containers[turn]).unwrap();
        manifest.geometries.push(Geometry { file, ..lone[turn].manifest.geometries[0].clone() });
        manifest.instances.push(Instance { geometry: index, ..lone[turn].manifest.instances[0].clone() });
    }
    fs::write(folder.join("scene.json"), manifest.to_json().unwrap()).unwrap();
    containers
}

/// Asserts that `scene` is what [`write`] wrote.
pub fn check(scene: &Scene, containers: &[Vec<u8>; 2]) {
    assert!(!scene.containers.is_empty());
    for (opened, bytes) in scene.containers.iter().zip(containers.iter().cycle()) {
        assert!(bytes.starts_with(opened.head.as_ref().unwrap()));
        assert_eq!(opened.source.read_all_blocking().unwrap(), bytes);
    }
}

pub fn open(url: &str) -> Result<Scene, SceneError> {
    Scene::open_blocking(&Storage::default(), &url.parse().unwrap())
}

#[test]
fn each_kind_of_url_opens_in_a_few_requests() {
    let folder = tempfile::tempdir().unwrap();
    let containers = write(&folder.path().join("town"), 20);
    write(&folder.path().join(".hidden"), 1);
    let server = FaultyServer::start(folder.path(), 0).unwrap();
    let url = server.server().url();
    for (path, requests) in [("town/scene.json", 2), ("town/", 2), ("town", 2), ("", 4), ("town/50%25 %230.vgeo", 1)] {
        let before = server.requests();
        let scene = open(&format!("{url}{path}")).unwrap();
        assert_eq!(server.requests() - before, requests, "{path}");
        check(&scene, &containers);
    }

    server.inject([Fault::Status(503), Fault::Delay(Default::default()), Fault::Status(404)]);
    let without_heads = open(&format!("{url}town/")).unwrap();
    assert!(without_heads.containers.iter().all(|container| container.head.is_none()));

    write(&folder.path().join("v1.5"), 2);
    check(&open(&format!("{url}v1.5")).unwrap(), &containers);
    assert!(open(&url).err().unwrap().to_string().ends_with("name one: town/scene.json, v1.5/scene.json"));
}

#[test]
fn a_signed_query_reaches_every_file_after_a_redirect() {
    let folder = tempfile::tempdir().unwrap();
    let containers = write(&folder.path().join("v3"), 2);
    let server = editing(&folder, |request, response| match (request.uri().path(), request.uri().query()) {
        ("/latest/scene.json", Some(query)) => *response = redirect(&format!("/v3/scene.json?{query}")),
        (_, Some("key=a%2Bb")) => {}
        _ => *response.status_mut() = hyper::StatusCode::FORBIDDEN,
    });
    check(&open(&(server.url() + "latest/?key=a%2Bb")).unwrap(), &containers);
    let refused = open(&(server.url() + "v3/scene.json?key=wrong")).err().unwrap().to_string();
    assert!(refused.contains("HTTP 403") && !refused.contains("wrong"), "{refused}");
}

#[test]
fn a_password_reaches_every_file_after_a_redirect_and_the_manifest_is_revalidated() {
    let folder = tempfile::tempdir().unwrap();
    let containers = write(&folder.path().join("v3"), 2);
    let server = editing(&folder, |request, response| {
        let header = |name| request.headers().get(name).map_or("", |value| value.to_str().unwrap());
        let is_revalidated = header("cache-control") == "max-age=0";
        if header("authorization") != "Basic bWU6cEBzcw==" || is_revalidated != header("range").is_empty() {
            *response.status_mut() = hyper::StatusCode::FORBIDDEN;
        } else if request.uri().path() == "/latest/scene.json" {
            *response = redirect(&format!("http://{}/v3/scene.json", header("host")));
        }
    });
    check(&open(&format!("http://me:p%40ss@{}/latest/", server.address())).unwrap(), &containers);
}

#[test]
fn a_proxy_in_the_environment_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), 2);
    let [server, proxy] = [(); 2].map(|()| FaultyServer::start(folder.path(), 0).unwrap());
    let mut inspect = std::process::Command::new(env!("CARGO_BIN_EXE_vgeo-inspect"));
    for name in ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"] {
        inspect.env(name, proxy.server().url());
    }
    let output = inspect.env_remove("no_proxy").env_remove("NO_PROXY").arg(server.server().url()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(server.requests() > 0);
    assert_eq!(proxy.server().connections(), 0);
}

#[test]
fn an_index_cannot_be_endless() {
    let folder = tempfile::tempdir().unwrap();
    let server = editing(&folder, |request, response| {
        if request.uri().path() == "/vgeo-index.json" {
            *response = hyper::Response::new(full(" ".repeat(5 << 20)));
        }
    });
    assert!(open(&server.url()).err().unwrap().to_string().contains("longer than"));
}

#[cfg(unix)]
#[test]
fn three_thousand_containers_need_few_handles() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), 3000);
    let server = FaultyServer::start(folder.path(), 0).unwrap();
    for source in [folder.path().display().to_string(), server.server().url()] {
        let limited = ["-c", r#"ulimit -n 256 && exec "$0" "$1" --verify --json"#, env!("CARGO_BIN_EXE_vgeo-inspect")];
        let output = std::process::Command::new("sh").args(limited).arg(source).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["containers"], 3000);
    }
}
