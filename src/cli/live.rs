use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use super::Exit;
use super::status::Output;
use crate::live::{self, Applying, Ending, Naming, Policy, Standing, Target, Terms, Until};
use crate::report::{self, Meter, Narrator, Screen};

const HELP: &str = "Example:
  git unit live init prod && git unit live apply prod

Exit status, as kpt has it: 0 when done, 1 for invalid input, 3 if an object fails, is skipped or times out.";

/// Apply a directory to a Kubernetes cluster, in the order of its dependencies
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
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
        place: Place,
    },
    /// Apply the objects, wait until they are ready, and prune those that were removed
    #[command(after_help = "Example:\n  git unit live apply prod --reconcile-timeout 10m")]
    Apply {
        /// How long each wave may take to become ready; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m")]
        reconcile_timeout: Limit,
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
        acting: Acting,
    },
    /// Show each object's state, and the fields that have drifted from Git
    #[command(after_help = "Example:\n  git unit live status prod --poll-until current --timeout 2m")]
    Status {
        /// When to stop watching
        #[arg(long, value_enum, value_name = "STATE", default_value = "known")]
        poll_until: Until,
        /// Stop watching after so long; 0 is for ever
        #[arg(long, value_name = "TIME", default_value = "5m", default_value_if("poll_until", "forever", "0"))]
        timeout: Limit,
        /// How to report
        #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
        output: Output,
        #[command(flatten)]
        place: Place,
    },
    /// Delete all that the inventory lists, and then the inventory
    #[command(after_help = "Example:\n  git unit live destroy prod --dry-run")]
    Destroy {
        #[command(flatten)]
        acting: Acting,
    },
}

#[derive(clap::Args)]
struct Place {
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

impl Place {
    fn target(&self) -> Target {
        Target { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}

#[derive(clap::Args)]
struct Acting {
    /// Report what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Which objects that exist already may be changed or deleted
    #[arg(long, value_enum, value_name = "POLICY", default_value = "strict")]
    inventory_policy: Policy,
    /// How long each wave may take to vanish; 0 is for ever
    #[arg(long, value_name = "TIME", default_value = "5m")]
    prune_timeout: Limit,
    #[command(flatten)]
    place: Place,
}

impl Acting {
    fn run(self, work: impl FnOnce(&str, &Target, Terms, &Narrator) -> Result<Ending>) -> Result<Exit> {
        let terms =
            Terms { dry_run: self.dry_run, policy: self.inventory_policy, delete_timeout: self.prune_timeout.0 };
        let ending = work(&self.place.dir, &self.place.target(), terms, &Narrator::new(self.dry_run))?;
        Ok(if ending == Ending::Complete { Exit::Done } else { Exit::Incomplete })
    }
}

#[derive(Clone, Copy)]
struct Limit(Option<Duration>);

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Limit, Self::Err> {
        let span = if text == "0" { "0s" } else { text }.parse::<jiff::SignedDuration>().ok();
        let limit = span.and_then(|it| Duration::try_from(it).ok()).ok_or("write it as 90s, 5m or 1h30m")?;
        Ok(Limit(Some(limit).filter(|limit| !limit.is_zero())))
    }
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        match self.command {
            Command::Init { name, namespace, inventory_id, force, place } => {
                let naming = Naming { name, namespace, id: inventory_id, force };
                let (file, inventory) = live::init(&place.dir, naming, &place.target())?;
                Exit::Done.after(report::lines([format!("Wrote {file}, for the inventory {inventory}. Commit it.")]))
            }
            Command::Apply {
                reconcile_timeout: Limit(reconcile_timeout),
                force_conflicts,
                field_manager,
                acting,
                ..
            } => acting.run(|dir, target, terms, narrator| {
                live::apply(
                    dir,
                    target,
                    &Applying { terms, reconcile_timeout, force_conflicts, field_manager },
                    narrator,
                )
            }),
            Command::Destroy { acting } => {
                acting.run(|dir, target, terms, narrator| live::destroy(dir, target, &terms, narrator))
            }
            Command::Status { poll_until, timeout, output, place } => {
                let changed = |inventory: &str, standing: &Standing| {
                    matches!(output, Output::Json) || report::lines([report::live_state(inventory, standing)]).is_ok()
                };
                let found = live::status(&place.dir, &place.target(), (poll_until, timeout.0), changed, Meter::new)?;
                let mut screen = Screen::new(None);
                let printed = match output {
                    Output::Text => report::live_status(&mut screen, &found, poll_until == Until::Known),
                    Output::Json => report::live_status_json(&mut screen, &found),
                };
                Exit::Done.after(printed.and_then(|()| screen.finish()))
            }
        }
    }
}
