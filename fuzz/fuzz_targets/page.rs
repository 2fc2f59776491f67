//! The page decoder. The first byte picks a page of a valid container, and the rest replace its stored bytes.

#![no_main]

use std::sync::{LazyLock, Mutex};

use vgeo_format::{Cluster, Container, Head, PageDecoder, PageRecord};

static USED_DECODER: LazyLock<Mutex<PageDecoder>> = LazyLock::new(Mutex::default);

static PAGES: LazyLock<Vec<(Head, PageRecord, Vec<u8>)>> = LazyLock::new(|| {
    let mut pages = Vec::new();
    for bytes in vgeo_fuzz::containers() {
        let container = Container::parse(bytes.clone().into()).expect("a sample parses");
        for page in container.pages() {
            let range = page.extent.range();
            pages.push((
                container.head().clone(),
                page.clone(),
                bytes[range.start as usize..range.end as usize].into(),
            ));
        }
    }
    pages
});

libfuzzer_sys::fuzz_target!(
    init: vgeo_fuzz::write_seeds("page", PAGES.iter().zip(0..).map(|((.., stored), pick)| [&[pick], &stored[..]].concat())),
    |bytes: &[u8]| {
        if let [pick, stored @ ..] = bytes {
            let (head, record, _) = &PAGES[usize::from(*pick) % PAGES.len()];
            let mut record = record.clone();
            record.extent.length = stored.len() as u32;
            let decoded = PageDecoder::default().decode(head, &record, stored).ok();
            let reused = USED_DECODER.lock().expect("no target panicked").decode(head, &record, stored).ok();
            assert!(decoded == reused, "a page's outcome depends on those before it");
            if let Some(words) = decoded {
                assert_eq!(4 * words.len(), record.vram_bytes as usize);
                (0..record.clusters()).for_each(|index| vgeo_fuzz::check(&Cluster::unpack(&words, index as usize)));
            }
        }
    }
);
