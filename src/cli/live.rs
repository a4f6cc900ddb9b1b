use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use super::status::StatusOutput;
use crate::live::{
    self, ApplyOptions, ClusterTarget, Ending, InventoryNaming, InventoryPolicy, LiveOptions, ObjectStatus, WaitUntil,
};
use crate::report::{self, EventPrinter, ProgressMeter, Screen};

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
        place: PackageArgs,
    },
    /// Apply the objects, wait until they are ready, and prune those that were removed
    #[command(after_help = "Example:\n  git unit live apply prod --reconcile-timeout 10m")]
    Apply {
        /// How long each wave may take to become ready; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m")]
        reconcile_timeout: TimeoutArgs,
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
        acting: ActionArgs,
    },
    /// Show each object's state, and the fields that have drifted from Git
    #[command(after_help = "Example:\n  git unit live status prod --poll-until current --timeout 2m")]
    Status {
        /// When to stop watching
        #[arg(long, value_enum, value_name = "STATE", default_value = "known")]
        poll_until: WaitUntil,
        /// Stop watching after so long; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m", default_value_if("poll_until", "forever", "0"))]
        timeout: TimeoutArgs,
        /// How to report
        #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
        output: StatusOutput,
        #[command(flatten)]
        place: PackageArgs,
    },
    /// Delete all that the inventory lists, and then the inventory
    #[command(after_help = "Example:\n  git unit live destroy prod --dry-run")]
    Destroy {
        #[command(flatten)]
        acting: ActionArgs,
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
        ClusterTarget { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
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
    prune_timeout: TimeoutArgs,
    #[command(flatten)]
    place: PackageArgs,
}

impl ActionArgs {
    fn run(
        self,
        work: impl FnOnce(&str, &ClusterTarget, LiveOptions, &EventPrinter) -> Result<Ending>,
    ) -> Result<Exit> {
        let live_options =
            LiveOptions { dry_run: self.dry_run, policy: self.inventory_policy, delete_timeout: self.prune_timeout.0 };
        let printer = EventPrinter::new(&live_options);
        let ending = work(&self.place.dir, &self.place.target(), live_options, &printer)?;
        Ok(if ending == Ending::Complete { Exit::Done } else { Exit::Incomplete })
    }
}

#[derive(Clone, Copy)]
struct TimeoutArgs(Option<Duration>);

impl FromStr for TimeoutArgs {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<TimeoutArgs, Self::Err> {
        let span = if text == "0" { "0s" } else { text }.parse::<jiff::SignedDuration>().ok();
        let limit = span.and_then(|it| Duration::try_from(it).ok()).ok_or("write it as 90s, 5m or 1h30m")?;
        Ok(TimeoutArgs(Some(limit).filter(|limit| !limit.is_zero())))
    }
}

impl LiveArgs {
    pub(super) fn run(self) -> Result<Exit> {
        match self.command {
            LiveCommand::Init { name, namespace, inventory_id, force, place } => {
                let naming = InventoryNaming { name, namespace, id: inventory_id, force };
                let (file, inventory) = live::init(&place.dir, naming, &place.target())?;
                Exit::Done.after(report::lines([format!("Wrote {file}, for the inventory {inventory}. Commit it.")]))
            }
            LiveCommand::Apply {
                reconcile_timeout: TimeoutArgs(reconcile_timeout),
                force_conflicts,
                field_manager,
                acting,
                ..
            } => acting.run(|dir, target, live_options, narrator| {
                live::apply(
                    dir,
                    target,
                    &ApplyOptions { live_options, reconcile_timeout, force_conflicts, field_manager },
                    narrator,
                )
            }),
            LiveCommand::Destroy { acting } => {
                acting.run(|dir, target, live_options, narrator| live::destroy(dir, target, &live_options, narrator))
            }
            LiveCommand::Status { poll_until, timeout, output, place } => {
                let changed = |inventory: &str, object_status: &ObjectStatus| {
                    matches!(output, StatusOutput::Json)
                        || report::lines([report::live_state(inventory, object_status)]).is_ok()
                };
                let found =
                    live::status(&place.dir, &place.target(), (poll_until, timeout.0), changed, ProgressMeter::new)?;
                let mut screen = Screen::new(None);
                let printed = match output {
                    StatusOutput::Text => report::live_status(
                        &mut screen,
                        &found,
                        report::Detail::full_if(poll_until == WaitUntil::Known),
                    ),
                    StatusOutput::Json => report::live_status_json(&mut screen, &found),
                };
                Exit::Done.after(printed.and_then(|()| screen.finish()))
            }
        }
    }
}
