//! Waits for objects, with one watch for each kind in each namespace.

use std::time::Duration;

use futures::channel::mpsc::{Sender, channel};
use futures::{SinkExt, StreamExt, future};
use itertools::Itertools;
use kube::core::WatchEvent;
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::cluster::{Answer, Cluster, escaped};
use super::kinds::ApiKind;
use super::{Event, LiveObject, Observer, each};
use crate::resource::ObjectId;

/// Some verdicts change with time alone, and a watch that has ended is opened again no sooner than this.
const TICK: Duration = Duration::from_millis(500);
/// A connection may die without a word, so no watch is trusted for longer.
const WATCH_LIFE: Duration = Duration::from_secs(30);

pub struct Awaited<'a> {
    pub id: &'a ObjectId,
    kind: &'a ApiKind,
    /// As it was last seen.
    pub live: Option<LiveObject>,
    is_seen: bool,
}

impl<'a> Awaited<'a> {
    /// Without `live`, nothing is known of it yet.
    pub fn new(id: &'a ObjectId, kind: &'a ApiKind, live: Option<LiveObject>) -> Awaited<'a> {
        Awaited { id, kind, is_seen: live.is_some(), live }
    }
}

#[derive(Clone)]
pub enum WaitResult {
    Done,
    Pending(String),
    Never(String),
}

/// An object's position, and what it is now.
pub type Sighting = (usize, Answer<Option<LiveObject>>);

/// It tells for each object whether it got there. The observer hears of those that did not.
pub async fn wait(
    cluster: &Cluster,
    awaited: &mut [Awaited<'_>],
    judge: impl Fn(&Awaited) -> WaitResult,
    limit: Option<Duration>,
    observer: &dyn Observer,
) -> Vec<bool> {
    let unseen = || WaitResult::Pending("it has not been read yet".to_owned());
    let mut verdicts = awaited.iter().map(|it| if it.is_seen { judge(it) } else { unseen() }).collect_vec();
    let is_pending = |verdict: &WaitResult| matches!(verdict, WaitResult::Pending(_));
    let open = verdicts.iter().positions(is_pending).map(|at| (at, awaited[at].id, awaited[at].kind)).collect_vec();
    let (mut left, deadline) = (open.len(), limit.and_then(|limit| Instant::now().checked_add(limit)));
    let (sender, mut sightings) = channel::<Sighting>(0);
    let judging = async {
        let mut tick = Instant::now() + TICK;
        while left > 0 && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let mut stale = Vec::new();
            match timeout_at(deadline.map_or(tick, |deadline| deadline.min(tick)), sightings.next()).await {
                Ok(Some((at, _))) if !is_pending(&verdicts[at]) => {}
                Ok(Some((at, Ok(live)))) => {
                    (awaited[at].live, awaited[at].is_seen) = (live, true);
                    stale.push(at);
                }
                Ok(Some((at, Err(failure)))) => {
                    (verdicts[at], awaited[at].is_seen) =
                        (WaitResult::Pending(format!("cannot read it: {failure}")), false)
                }
                _ => {}
            }
            if Instant::now() >= tick {
                tick = Instant::now() + TICK;
                stale = (0..awaited.len()).filter(|&at| is_pending(&verdicts[at]) && awaited[at].is_seen).collect();
                let lacks = awaited.iter().zip(&verdicts).filter_map(|(it, verdict)| match verdict {
                    WaitResult::Pending(why) => Some((it.id, &**why)),
                    _ => None,
                });
                observer.tell(Event::Waiting(&lacks.collect_vec()));
            }
            for at in stale {
                verdicts[at] = judge(&awaited[at]);
                left -= usize::from(!is_pending(&verdicts[at]));
            }
        }
    };
    future::select(std::pin::pin!(judging), std::pin::pin!(follow(cluster, open, sender))).await;
    observer.tell(Event::Waiting(&[]));
    for (Awaited { id, .. }, verdict) in awaited.iter().zip(&verdicts) {
        match verdict {
            WaitResult::Done => {}
            WaitResult::Pending(why) => observer.tell(Event::TimedOut(id, why)),
            WaitResult::Never(why) => observer.tell(Event::Stalled(id, why)),
        }
    }
    verdicts.iter().map(|verdict| matches!(verdict, WaitResult::Done)).collect()
}

/// Reports each object, and then every change to it. It never ends.
pub async fn follow(cluster: &Cluster, objects: Vec<(usize, &ObjectId, &ApiKind)>, sightings: Sender<Sighting>) {
    let groups = objects.into_iter().into_group_map_by(|(_, id, kind)| kind.collection(&id.namespace));
    future::join_all(groups.into_iter().map(|(url, objects)| follow_one(cluster, url, objects, sightings.clone())))
        .await;
    future::pending().await
}

/// Where the user may not watch, this comes down to polling.
async fn follow_one(
    cluster: &Cluster,
    url: String,
    objects: Vec<(usize, &ObjectId, &ApiKind)>,
    mut to: Sender<Sighting>,
) {
    let positions: FxHashMap<&str, usize> = objects.iter().map(|(at, id, _)| (&*id.name, *at)).collect();
    let url = match &objects[..] {
        [(_, id, _)] => format!("{url}?watch=true&fieldSelector=metadata.name%3D{}", escaped(&id.name)),
        _ => format!("{url}?watch=true"),
    };
    loop {
        // A watch says nothing of what is absent, so each object is read once it is open, and before if that takes long.
        let mut opening = std::pin::pin!(cluster.watch(&url));
        let events = loop {
            let opened = timeout(TICK, &mut opening).await;
            for sighting in each(&objects, async |(at, id, kind)| (*at, cluster.get(&kind.url(id)).await)).await {
                let _ = to.send(sighting).await;
            }
            if let Ok(events) = opened {
                break events;
            }
        };
        let mut events = std::pin::pin!(futures::stream::iter(events).flatten().take_until(sleep(WATCH_LIFE)));
        while let Some(Ok(event)) = events.next().await {
            let (live, is_there) = match event {
                WatchEvent::Added(live) | WatchEvent::Modified(live) => (live, true),
                WatchEvent::Deleted(live) => (live, false),
                WatchEvent::Bookmark(_) => continue,
                WatchEvent::Error(_) => break,
            };
            if let Some(&at) = live["metadata"]["name"].as_str().and_then(|name| positions.get(name)) {
                let _ = to.send((at, Ok(is_there.then_some(live)))).await;
            }
        }
        sleep(TICK).await;
    }
}
