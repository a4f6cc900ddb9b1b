//! Applies 200 independent objects to the test cluster, in turns with kpt.

use std::path::Path;

use anyhow::{Context, Result};

use super::{UNIT, median, time};

pub fn run(scratch: &Path) -> Result<()> {
    let kubeconfig = std::env::var("TEST_KUBECONFIG").context("run this under .ci/with-cluster")?;
    let mut costs = [Vec::new(), Vec::new()];
    // The first round installs the inventory's CRD, and does not count.
    for round in 0..4 {
        for (program, costs) in [UNIT, "kpt"].into_iter().zip(&mut costs) {
            let dir = tempfile::tempdir_in(scratch)?;
            let object =
                |n| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{n}}}\ndata: {{number: '{n}'}}\n");
            std::fs::write(dir.path().join("objects.yaml"), (0..200).map(object).collect::<Vec<_>>().join("---\n"))?;
            let live = |verb| time(dir.path(), &[program, "live", verb, "--kubeconfig", &kubeconfig]);
            time(dir.path(), &["kpt", "pkg", "init"])?;
            live("init")?;
            costs.extend(Some(live("apply")?).filter(|_| round > 0));
            live("destroy")?;
        }
    }
    let seconds = costs.each_ref().map(|costs| median(costs.iter().map(|it| it.seconds).collect()));
    let megabytes = costs.each_ref().map(|costs| costs.iter().map(|it| it.megabytes).max().unwrap_or(0));
    println!("kpt: {:.2} s, {} MB", seconds[1], megabytes[1]);
    println!("ours: {:.2} s ({:.3} of that), {} MB", seconds[0], seconds[0] / seconds[1], megabytes[0]);
    Ok(())
}
