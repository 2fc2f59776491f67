//! Reads a scene's containers from their own files, ignoring its heads file.

use anyhow::{Context, bail, ensure};
use rayon::prelude::*;
use vgeo_format::{Container, ContainerSource, Head, MAX_HEAD_BYTES, Scene};

/// Calls `read` on every container. The error lists all that fail.
pub fn each<T: Send>(scene: &Scene, read: fn(&ContainerSource) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    let results: Vec<_> = scene.containers.par_iter().map(read).collect();
    let faults: Vec<_> = results.iter().filter_map(|result| Some(format!("{:#}", result.as_ref().err()?))).collect();
    if !faults.is_empty() {
        bail!(faults.join("\n"));
    }
    results.into_iter().collect()
}

pub fn head(container: &ContainerSource) -> anyhow::Result<Head> {
    let start = container.source.read_blocking(0..MAX_HEAD_BYTES as u64)?;
    let head = Head::parse(&start.bytes).and_then(|head| head.check_length(start.source_length).map(|()| head));
    let head = head.with_context(|| name(container))?;
    check_id(container, &head)?;
    Ok(head)
}

pub fn verified_head(container: &ContainerSource) -> anyhow::Result<Head> {
    let whole = whole(container)?;
    whole.verify().with_context(|| name(container))?;
    Ok(whole.head().clone())
}

pub fn whole(container: &ContainerSource) -> anyhow::Result<Container> {
    let whole = Container::parse(container.source.read_all_blocking()?).with_context(|| name(container))?;
    check_id(container, whole.head())?;
    Ok(whole)
}

pub fn name(container: &ContainerSource) -> String {
    container.source.name().into()
}

fn check_id(container: &ContainerSource, head: &Head) -> anyhow::Result<()> {
    let (found, wanted) = (head.content_id, container.content_id);
    ensure!(
        found == wanted,
        "{}: rebuilt or replaced: its id is {found}, and the scene wants {wanted}",
        name(container)
    );
    Ok(())
}
