//! Writes cuts as binary PLY.

use std::{
    collections::HashMap,
    io::{self, BufWriter, Write},
};

use glam::{DAffine3, DVec3};

use crate::{Cluster, Layout, MAX_CLUSTER_VERTICES};

/// Gathers instances' cuts into one mesh in world space.
#[derive(Default, Debug)]
pub struct PlyExport {
    /// The vertices so far. Within an instance, each position appears once.
    pub positions: Vec<DVec3>,
    /// The triangles so far, counter-clockwise from the front, in mirrored instances too.
    pub triangles: Vec<[u32; 3]>,
}

impl PlyExport {
    /// Adds one instance's cut.
    pub fn add(&mut self, layout: &Layout, cut: &[Cluster], world_from_object: DAffine3) {
        let corners = if world_from_object.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
        let mut indices = HashMap::new();
        for cluster in cut {
            let mut local = [None; MAX_CLUSTER_VERTICES];
            let mut index_of = |vertex: u8| {
                *local[usize::from(vertex)].get_or_insert_with(|| {
                    let position = cluster.vertices[usize::from(vertex)].position;
                    *indices.entry(position).or_insert_with(|| {
                        self.positions.push(world_from_object.transform_point3(layout.position(position)));
                        self.positions.len() as u32 - 1
                    })
                })
            };
            let triangles = cluster.triangles.iter();
            self.triangles.extend(triangles.map(|triangle| corners.map(|corner| index_of(triangle[corner]))));
        }
    }

    /// Writes the mesh, little-endian, with double coordinates.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        if u32::try_from(self.positions.len()).is_err() {
            return Err(io::Error::other("the cut has more vertices than PLY can index"));
        }
        let mut out = BufWriter::new(out);
        write!(
            out,
            "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty double x\nproperty double y\n\
             property double z\nelement face {}\nproperty list uchar uint vertex_indices\nend_header\n",
            self.positions.len(),
            self.triangles.len()
        )?;
        for position in &self.positions {
            out.write_all(position.to_array().map(f64::to_le_bytes).as_flattened())?;
        }
        for triangle in &self.triangles {
            out.write_all(&[3])?;
            out.write_all(triangle.map(u32::to_le_bytes).as_flattened())?;
        }
        out.flush()
    }
}
