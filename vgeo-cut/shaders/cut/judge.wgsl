// The level-of-detail test. `View::is_too_coarse` is its CPU twin.
//
// A group is judged twice, by its own entry and by the link of each cluster made from it. The two must agree exactly,
// or a crack opens: so both read the same stored bits, through this code, which spells out its fused operations and
// pins the other results, so that what surrounds it in a kernel gives the compiler nothing to regroup.

fn pin(subject: Subject, value: f32) -> f32 {
    return vgeo_pin(vec3f(value), subject.placement.zero).x;
}

fn exact_dot(a: vec3f, b: vec3f) -> f32 {
    return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z));
}

// A lower bound on the depth of all that can be in view of the sphere at `address`. It never grows with the sphere.
fn nearest_depth(subject: Subject, address: u32) -> f32 {
    let center = vgeo_pin(vgeo_from_eye(subject.placement, pool_vec3f(address)), subject.placement.zero);
    let radius = pin(subject, pool_f32(address + 3u) * subject.stretch);
    let along_axis = pin(subject, exact_dot(center, selection.forward)) - radius;
    // Keeps what is beside or behind the eye from asking for full detail.
    let along_widest_ray = pin(subject, pin(subject, sqrt(exact_dot(center, center))) - radius) * selection.least_cosine;
    return max(max(along_axis, along_widest_ray), selection.least_depth);
}

// The depth nearer than which `error` projects to more than tau.
fn needed_depth(subject: Subject, error: f32) -> f32 {
    return pin(subject, error * pin(subject, subject.stretch * selection.error_scale));
}

// Whether the entry or link at `address` would be too coarse once simplified.
fn is_too_coarse(subject: Subject, address: u32) -> bool {
    return needed_depth(subject, pool_f32(address + ENTRY_ERROR)) > nearest_depth(subject, address);
}

// Tells residency that an entry's block is wanted, by its projected error.
fn want(subject: Subject, entry: u32, slot: u32) {
    // Within its sphere every group is infinitely urgent; ranking them by error over size keeps coarse before fine.
    let inside = 0.05 * pool_f32(entry + 3u) * subject.stretch * selection.least_cosine;
    let priority = needed_depth(subject, pool_f32(entry + ENTRY_ERROR)) / max(nearest_depth(subject, entry), inside);
    let bits = bitcast<u32>(clamp(priority, 1.0, 1e30));
    if atomicLoad(&priorities[slot]) < bits {
        atomicMax(&priorities[slot], bits);
    }
}
