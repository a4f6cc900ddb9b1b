//! Waits for objects, with one watch for each kind in each namespace.

use std::pin::pin;
use std::time::Duration;

use futures::channel::mpsc::{Receiver, Sender, channel};
use futures::{SinkExt, StreamExt, future};
use itertools::Itertools;
use kube::core::WatchEvent;
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::cluster::{Cluster, LiveObject, percent_encoded};
use super::concurrent::map_concurrently;
use super::discovery::ApiKind;
use super::events::{Event, Observer};
use super::failure::Answer;
use crate::resource::ObjectId;

/// How often all objects are judged again, because some results change with time alone. It is also the pause before
/// a watch that has ended is opened again.
const TICK: Duration = Duration::from_millis(500);
/// A connection may die silently, so no watch is used for longer than this.
const WATCH_LIFETIME: Duration = Duration::from_secs(30);

/// An object that is waited for.
pub struct Awaited<'a> {
    pub id: &'a ObjectId,
    kind: &'a ApiKind,
    /// The object as it was last seen.
    pub live: Option<LiveObject>,
    /// Whether `live` is the result of the last read. If so, a `live` of None means that the object is absent.
    is_known: bool,
}

impl<'a> Awaited<'a> {
    /// If `live` is None, nothing is known of the object yet.
    pub fn new(id: &'a ObjectId, kind: &'a ApiKind, live: Option<LiveObject>) -> Awaited<'a> {
        Awaited { id, kind, is_known: live.is_some(), live }
    }
}

/// Whether an object has reached the state that is waited for.
#[derive(Clone)]
pub enum WaitResult {
    Done,
    /// It has not yet, for this reason.
    Pending(String),
    /// It never will, for this reason.
    Never(String),
}

impl WaitResult {
    fn is_pending(&self) -> bool {
        matches!(self, WaitResult::Pending(_))
    }
}

/// An object to watch.
pub struct Watched<'a> {
    /// The caller's number for it, which its observations carry.
    pub position: usize,
    pub id: &'a ObjectId,
    pub kind: &'a ApiKind,
}

/// The state of a watched object at one moment.
pub struct Observation {
    pub position: usize,
    pub answer: Answer<Option<LiveObject>>,
}

/// Waits until `judge` finds no object pending, or the limit has passed.
///
/// It returns for each object whether it is done, and tells the observer of those that are not.
pub async fn wait(
    cluster: &Cluster,
    awaited: &mut [Awaited<'_>],
    judge: impl Fn(&Awaited) -> WaitResult,
    limit: Option<Duration>,
    observer: &dyn Observer,
) -> Vec<bool> {
    let mut results = Vec::new();
    let mut pending = Vec::new();
    for (position, object) in awaited.iter().enumerate() {
        let result =
            if object.is_known { judge(object) } else { WaitResult::Pending("it has not been read yet".into()) };
        if result.is_pending() {
            pending.push(Watched { position, id: object.id, kind: object.kind });
        }
        results.push(result);
    }
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
    let (sender, observations) = channel(0);
    let judging = judge_observations(awaited, &mut results, observations, judge, deadline, observer);
    future::select(pin!(judging), pin!(watch_all(cluster, pending, sender))).await;

    observer.tell(Event::Waiting(&[]));
    for (object, result) in awaited.iter().zip(&results) {
        match result {
            WaitResult::Done => {}
            WaitResult::Pending(reason) => observer.tell(Event::TimedOut(object.id, reason)),
            WaitResult::Never(reason) => observer.tell(Event::Stalled(object.id, reason)),
        }
    }
    results.iter().map(|result| matches!(result, WaitResult::Done)).collect()
}

/// Updates the pending results with each observation and at each tick, until none is left or the deadline has passed.
async fn judge_observations(
    awaited: &mut [Awaited<'_>],
    results: &mut [WaitResult],
    mut observations: Receiver<Observation>,
    judge: impl Fn(&Awaited) -> WaitResult,
    deadline: Option<Instant>,
    observer: &dyn Observer,
) {
    let mut pending_count = results.iter().filter(|result| result.is_pending()).count();
    let mut next_tick = Instant::now() + TICK;
    while pending_count > 0 && deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let mut to_judge = Vec::new();
        let wake_at = deadline.map_or(next_tick, |deadline| deadline.min(next_tick));
        if let Ok(Some(Observation { position, answer })) = timeout_at(wake_at, observations.next()).await
            && results[position].is_pending()
        {
            awaited[position].is_known = answer.is_ok();
            match answer {
                Ok(live) => {
                    awaited[position].live = live;
                    to_judge.push(position);
                }
                Err(failure) => results[position] = WaitResult::Pending(format!("cannot read it: {failure}")),
            }
        }
        if Instant::now() >= next_tick {
            next_tick = Instant::now() + TICK;
            to_judge = results.iter().positions(WaitResult::is_pending).collect();
            to_judge.retain(|&position| awaited[position].is_known);
            let reasons = awaited.iter().zip(&*results).filter_map(|(object, result)| match result {
                WaitResult::Pending(reason) => Some((object.id, &**reason)),
                _ => None,
            });
            observer.tell(Event::Waiting(&reasons.collect_vec()));
        }
        for position in to_judge {
            results[position] = judge(&awaited[position]);
            if !results[position].is_pending() {
                pending_count -= 1;
            }
        }
    }
}

/// Sends an observation of each object, and then one for every change to it. It never returns.
pub async fn watch_all(cluster: &Cluster, objects: Vec<Watched<'_>>, sender: Sender<Observation>) {
    let by_collection =
        objects.into_iter().into_group_map_by(|object| object.kind.collection_url(&object.id.namespace));
    let watches =
        by_collection.into_iter().map(|(url, objects)| watch_collection(cluster, url, objects, sender.clone()));
    future::join_all(watches).await;
    future::pending().await
}

/// Watches objects of one kind in one namespace. If the user may not watch, this amounts to polling.
///
/// Sending fails only when the wait is over, and this future is then dropped, so such errors are ignored.
async fn watch_collection(cluster: &Cluster, url: String, objects: Vec<Watched<'_>>, mut sender: Sender<Observation>) {
    let positions: FxHashMap<&str, usize> = objects.iter().map(|object| (&*object.id.name, object.position)).collect();
    let url = match &objects[..] {
        [only] => format!("{url}?watch=true&fieldSelector=metadata.name%3D{}", percent_encoded(&only.id.name)),
        _ => format!("{url}?watch=true"),
    };
    let read = async |object: &Watched| Observation {
        position: object.position,
        answer: cluster.get(&object.kind.url(object.id)).await,
    };
    loop {
        // A watch says nothing of absent objects. So each is read once the watch is open, and before if that is slow.
        let mut opening = pin!(cluster.watch(&url));
        let events = loop {
            let opened = timeout(TICK, &mut opening).await;
            for observation in map_concurrently(&objects, &read).await {
                let _ = sender.send(observation).await;
            }
            if let Ok(events) = opened {
                break events;
            }
        };
        let mut events = pin!(futures::stream::iter(events).flatten().take_until(sleep(WATCH_LIFETIME)));
        while let Some(Ok(event)) = events.next().await {
            let (live, exists) = match event {
                WatchEvent::Added(live) | WatchEvent::Modified(live) => (live, true),
                WatchEvent::Deleted(live) => (live, false),
                WatchEvent::Bookmark(_) => continue,
                WatchEvent::Error(_) => break,
            };
            if let Some(&position) = live["metadata"]["name"].as_str().and_then(|name| positions.get(name)) {
                let _ = sender.send(Observation { position, answer: Ok(exists.then_some(live)) }).await;
            }
        }
        tracing::debug!(url, "a watch has ended or could not be opened, so it is tried again");
        sleep(TICK).await;
    }
}
