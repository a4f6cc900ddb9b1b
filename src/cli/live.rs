//! `git unit live`.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use super::exit::Exit;
use super::status::StatusOutput;
use crate::live::{
    self, ApplyOptions, ClusterTarget, Ending, InventoryNaming, InventoryPolicy, LiveOptions, ObjectStatus, WaitUntil,
};
use crate::report::{self, Detail, EventPrinter, ProgressMeter, Screen};
use crate::settings;

const HELP: &str = "Example:
  git unit live init prod && git unit live apply prod

Exit status, as kpt has it: 0 when done, 1 for invalid input, 3 if an object fails, is skipped or times out.";

/// Apply a directory to a Kubernetes cluster, in the order of its dependencies
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct LiveArgs {
    #[command(subcommand)]
    command: LiveCommand,
}

#[derive(Subcommand)]
enum LiveCommand {
    /// Write resourcegroup.yaml, which names the inventory of what is applied
    #[command(after_help = "Example:\n  git unit live init prod --namespace shop")]
    Init {
        /// The inventory's name [default: inventory- and 8 random digits]
        #[arg(long)]
        name: Option<String>,
        /// Its namespace [default: the one that all objects share, else the context's]
        #[arg(long)]
        namespace: Option<String>,
        /// The mark that applied objects get [default: a new one]
        #[arg(long, value_name = "ID")]
        inventory_id: Option<String>,
        /// Replace the inventory that the directory has
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        package: PackageArgs,
    },
    /// Apply the objects, wait until they are ready, and prune those that were removed
    #[command(after_help = "Example:\n  git unit live apply prod --reconcile-timeout 10m")]
    Apply {
        /// How long each wave may take to become ready; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m")]
        reconcile_timeout: Timeout,
        /// Overwrite fields that another field manager has changed
        #[arg(long)]
        force_conflicts: bool,
        /// The name under which fields are applied; the default is kpt's
        #[arg(long, value_name = "NAME", default_value = "kubectl")]
        field_manager: String,
        /// Accepted for kpt's sake: applying is always server-side
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
        server_side: Option<Option<bool>>,
        #[command(flatten)]
        action: ActionArgs,
    },
    /// Show each object's state, and the fields that have drifted from Git
    #[command(after_help = "Example:\n  git unit live status prod --poll-until current --timeout 2m")]
    Status {
        /// When to stop watching
        #[arg(long, value_enum, value_name = "STATE", default_value = "known")]
        poll_until: WaitUntil,
        /// Stop watching after so long; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m", default_value_if("poll_until", "forever", "0"))]
        timeout: Timeout,
        /// How to report
        #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
        output: StatusOutput,
        #[command(flatten)]
        package: PackageArgs,
    },
    /// Delete all that the inventory lists, and then the inventory
    #[command(after_help = "Example:\n  git unit live destroy prod --dry-run")]
    Destroy {
        #[command(flatten)]
        action: ActionArgs,
    },
}

#[derive(clap::Args)]
struct PackageArgs {
    /// The package: every *.yaml and *.yml below it, committed or not
    #[arg(default_value = ".")]
    dir: String,
    /// The kubeconfig to use [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl PackageArgs {
    fn target(&self) -> ClusterTarget {
        ClusterTarget {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            on_warning: report::warning,
        }
    }
}

#[derive(clap::Args)]
struct ActionArgs {
    /// Report what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Which objects that exist already may be changed or deleted
    #[arg(long, value_enum, value_name = "POLICY", default_value = "strict")]
    inventory_policy: InventoryPolicy,
    /// How long each wave may take to vanish; 0 is for ever
    #[arg(long, value_name = "TIME", default_value = "5m")]
    prune_timeout: Timeout,
    #[command(flatten)]
    package: PackageArgs,
}

impl ActionArgs {
    fn run(
        self,
        work: impl FnOnce(&str, &ClusterTarget, LiveOptions, &EventPrinter) -> Result<Ending>,
    ) -> Result<Exit> {
        let live_options =
            LiveOptions { dry_run: self.dry_run, policy: self.inventory_policy, delete_timeout: self.prune_timeout.0 };
        let printer = EventPrinter::new(&live_options);
        let ending = work(&self.package.dir, &self.package.target(), live_options, &printer)?;
        Ok(if ending == Ending::Complete { Exit::Done } else { Exit::Incomplete })
    }
}

/// A time limit. `0` gives `None`, which means for ever.
#[derive(Clone, Copy)]
struct Timeout(Option<Duration>);

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Timeout, Self::Err> {
        const HINT: &str = "write it as 90s, 5m or 1h30m";
        let signed: jiff::SignedDuration = if text == "0" { "0s" } else { text }.parse().map_err(|_| HINT)?;
        let limit = Duration::try_from(signed).map_err(|_| HINT)?;
        Ok(Timeout(if limit.is_zero() { None } else { Some(limit) }))
    }
}

impl LiveArgs {
    pub(super) fn run(self) -> Result<Exit> {
        settings::load_without_git()?;
        match self.command {
            LiveCommand::Init { name, namespace, inventory_id, force, package } => {
                let naming = InventoryNaming { name, namespace, id: inventory_id, force };
                let (file, inventory) = live::init(&package.dir, naming, &package.target())?;
                Exit::Done.after(report::lines([format!("Wrote {file}, for the inventory {inventory}. Commit it.")]))
            }
            LiveCommand::Apply { reconcile_timeout, force_conflicts, field_manager, action, .. } => {
                let Timeout(reconcile_timeout) = reconcile_timeout;
                action.run(|dir, target, live_options, printer| {
                    let options = ApplyOptions { live_options, reconcile_timeout, force_conflicts, field_manager };
                    live::apply(dir, target, &options, printer)
                })
            }
            LiveCommand::Destroy { action } => {
                action.run(|dir, target, live_options, printer| live::destroy(dir, target, &live_options, printer))
            }
            LiveCommand::Status { poll_until, timeout, output, package } => {
                status(&package, poll_until, timeout, output)
            }
        }
    }
}

fn status(package: &PackageArgs, until: WaitUntil, Timeout(timeout): Timeout, output: StatusOutput) -> Result<Exit> {
    // It returns whether to go on watching, which is pointless once nobody reads the lines.
    let on_change = |inventory: &str, object: &ObjectStatus| match output {
        StatusOutput::Text => report::lines([report::object_status_line(inventory, object)]).is_ok(),
        StatusOutput::Json => true,
    };
    let status = live::status(&package.dir, &package.target(), (until, timeout), on_change, ProgressMeter::new)?;
    let mut screen = Screen::new(None);
    let printed = match output {
        StatusOutput::Text => report::live_status(&mut screen, &status, Detail::full_if(until == WaitUntil::Known)),
        StatusOutput::Json => report::live_status_json(&mut screen, &status),
    };
    Exit::Done.after(printed.and_then(|()| screen.finish()))
}
