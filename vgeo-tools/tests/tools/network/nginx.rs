//! The same folders from stock nginx, in the clear and over TLS.

use std::{
    env, fs,
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Command},
    time::Duration,
};

use tempfile::TempDir;
use vgeo_format::{
    Scene,
    source::{HttpOptions, Storage},
};

use super::{check_ranges, client::burst, failure, folder_of_noise, open, scenes};

struct Nginx {
    process: Child,
    home: TempDir,
    http: String,
    https: String,
    certificate: String,
}

impl Nginx {
    fn start(root: &Path) -> Self {
        let home = tempfile::tempdir().unwrap();
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        fs::write(home.path().join("certificate.pem"), identity.cert.pem()).unwrap();
        fs::write(home.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        let [plain, secure] =
            [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap());
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;"));
        let configuration = format!(
            "daemon off; master_process off; pid pid; error_log stderr error; events {{}}
            http {{
                {}
                log_format brief '$server_protocol $status'; access_log access brief; log_not_found off;
                gzip on; gzip_types *;
                server {{
                    listen {plain}; listen {secure} ssl http2;
                    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                    root {root:?};
                    location /whole/ {{ max_ranges 0; rewrite ^/whole(.*) $1 break; }}
                    location /down/ {{ return 302 http://{plain}/a.vgeo; }}
                }}
            }}",
            scratch.concat()
        );
        fs::write(home.path().join("nginx.conf"), configuration).unwrap();
        let spawn = |program| Command::new(program).arg("-p").arg(home.path()).args(["-c", "nginx.conf"]).spawn();
        let process = spawn(env::var_os("VGEO_NGINX").unwrap_or("/usr/sbin/nginx".into()))
            .expect("this test needs nginx, which `cargo xtask test` sets up");
        let (http, https) = (format!("http://{plain}/"), format!("https://{secure}/"));
        let mut nginx = Self { process, home, http, https, certificate: identity.cert.pem() };
        while !nginx.home.path().join("pid").exists() || TcpStream::connect(plain).is_err() {
            assert!(nginx.process.try_wait().unwrap().is_none(), "nginx did not start");
            std::thread::sleep(Duration::from_millis(5));
        }
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
fn ranges_and_scenes_come_from_nginx() {
    let folder = folder_of_noise();
    let containers = scenes::write(&folder.path().join("old town é"), 5);
    let nginx = Nginx::start(folder.path());
    let trusting = HttpOptions::default().root_certificates(nginx.certificate.as_bytes()).unwrap();
    for url in [&nginx.http, &nginx.https] {
        let source = open(trusting.clone(), &format!("{url}a.vgeo"));
        let (_tickets, answers) = burst(&source, 300);
        assert_eq!(answers.iter().filter(|&succeeded| succeeded).count(), 300);
        check_ranges(&source);
        assert!(failure(&open(trusting.clone(), &format!("{url}whole/a.vgeo"))).contains("ignores Range"));

        let scene = |path| {
            Scene::open_blocking(&Storage::with_http(trusting.clone()), &format!("{url}{path}").parse().unwrap())
        };
        scenes::check(&scene("old town é").unwrap(), &containers);
        assert!(scene("").err().unwrap().to_string().contains("no scene is here"));
    }
    let log = fs::read_to_string(nginx.home.path().join("access")).unwrap();
    assert!(log.contains("HTTP/1.1 206") && log.contains("HTTP/2.0 206"), "TLS did not choose HTTP/2");

    assert!(failure(&open(trusting, &format!("{}down/", nginx.https))).contains("from https: to http:"));
    let untrusted = failure(&open(HttpOptions::default().attempts(1), &format!("{}a.vgeo", nginx.https)));
    assert!(untrusted.contains("certificate"), "{untrusted}");
    assert!(HttpOptions::default().root_certificates(b"not PEM").is_err());
}
