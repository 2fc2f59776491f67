//! Local byte sources, against slices of the bytes that they were made from.

use std::{
    fs::{self, File},
    ops::Range,
    path::Path,
    sync::{Arc, Mutex, mpsc},
    time::{Duration, SystemTime},
};

use fastrand::Rng;
use vgeo_format::source::{ByteSource, MemorySource, Reply, Storage, Window};

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn open(path: &Path) -> Arc<dyn ByteSource> {
    Storage::default().open(&path.into())
}

#[test]
fn every_source_gives_the_same_ranges() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), noise(1, 5000));
    let (whole, packed) = (folder.path().join("whole"), folder.path().join("packed"));
    fs::write(&whole, &bytes).unwrap();
    fs::write(&packed, [&[7; 100][..], &bytes, &[9; 100]].concat()).unwrap();
    let sources: &[Arc<dyn ByteSource>] = &[
        Arc::new(MemorySource::new("memory", bytes.clone())),
        open(&whole),
        Arc::new(Window::new(open(&packed), 100, 5000)),
        #[cfg(feature = "mmap")]
        #[allow(unsafe_code)]
        // SAFETY: nothing writes to the file again.
        Arc::new(unsafe { vgeo_format::source::MappedSource::open(&whole) }.unwrap()),
    ];
    let mut rng = Rng::with_seed(2);
    let random = (0..300).map(|_| rng.u64(..6000)..rng.u64(..6000));
    for range in [0..0, 0..u64::MAX, u64::MAX..u64::MAX, 4999..5001, 5000..5001].into_iter().chain(random) {
        let expected: Vec<u8> = (0..5000).filter(|at| range.contains(at)).map(|at| bytes[at as usize]).collect();
        for source in sources {
            let fetched = source.read_blocking(range.clone()).unwrap();
            assert_eq!((&*fetched.bytes, fetched.source_length), (&*expected, 5000), "{} {range:?}", source.name());
        }
    }
}

#[test]
fn a_changed_file_is_an_error_and_a_rewritten_one_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.vgeo");
    let source = open(&path);
    let read_after = |bytes: Vec<u8>, second| {
        fs::write(&path, bytes).unwrap();
        let date = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        File::options().write(true).open(&path).unwrap().set_modified(date).unwrap();
        source.read_blocking(100..200).map(|fetched| fetched.bytes.to_vec()).map_err(|error| error.to_string())
    };
    assert_eq!(source.read_blocking(0..1).unwrap_err().to_string(), format!("{}: no such file", path.display()));
    let right = Ok(noise(1, 1000)[100..200].to_vec());
    assert_eq!(read_after(noise(1, 1000), 10), right);
    assert_eq!(read_after(noise(1, 1000), 20), right);
    assert!(read_after(noise(2, 1000), 30).unwrap_err().contains("replaced while open"));
    assert!(read_after(noise(1, 500), 40).unwrap_err().contains("had 1000 bytes, and now has 500"));
    assert!(read_after(Vec::new(), 50).unwrap_err().contains("now has 0"));
    assert_eq!(read_after(noise(1, 1000), 60), right);

    let window: &dyn ByteSource = &Window::new(source.clone(), 900, 200);
    assert!(window.read_blocking(0..1).unwrap_err().cause.contains("1000 bytes of the 1100 expected"));
    assert_eq!(open(folder.path()).read_blocking(0..1).unwrap_err().cause, "not a file");
}

#[test]
fn dropping_a_ticket_reaches_through_a_window() {
    #[derive(Default)]
    struct Held(Mutex<Vec<Reply>>);

    impl ByteSource for Held {
        fn name(&self) -> &str {
            "held"
        }

        fn read(&self, _: Range<u64>, reply: Reply) {
            self.0.lock().unwrap().push(reply);
        }
    }

    let held = Arc::new(Held::default());
    let (reply, ticket) = Reply::new(drop);
    Window::new(held.clone(), 0, 10).read(0..1, reply);
    assert!(!held.0.lock().unwrap()[0].is_cancelled());
    drop(ticket);
    assert!(held.0.lock().unwrap()[0].is_cancelled());
}

#[test]
fn reads_outlive_their_source() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"bytes").unwrap();
    let (sender, answers) = mpsc::channel();
    let (reply, _ticket) = Reply::new(move |answer| sender.send(answer).unwrap());
    open(file.path()).read(1..3, reply);
    assert_eq!(answers.recv().unwrap().unwrap().bytes, "yt");
}
