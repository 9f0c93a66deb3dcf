//! Follows the processes and threads of a run that may have several, so that its limits hold for them together.
//!
//! We trace them all with `ptrace`, which needs no privilege. The kernel tells us of each one before it runs and when it
//! ends, whatever its parent, group or session, and kills them all if we die. The filter stops a thread at the few
//! calls in [`calls`]; all others run at full speed.

mod calls;
mod memory;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::process::{self, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, iter};

use rustix::process::{Pid, WaitOptions, getpgid, waitpid};

use self::calls::{Decision, Offspring};
use crate::Limits;
use crate::spawn::{Child, Event, Reaped, Tracee, next_event, process_cpu};
use crate::watch::State;

/// No descriptor signals a tracee's event, so we poll: often after an event, and less often as time passes.
const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// A call that waits for room is refused once every thread was found asleep at this many ticks in a row.
const PATIENCE_TICKS: u32 = 3;

struct Thread {
    process: Tracee,
    /// Whether it came from `vfork`, and still uses its parent's memory.
    borrows_memory: bool,
    activity: Activity,
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    Running,
    /// It was allowed to start a process or thread, which we have not heard of yet.
    Starting(Offspring),
    /// It is suspended, waits in `vfork`, or waits for room under the limit.
    Blocked,
    Exiting,
}

/// Dropping it kills them all.
pub(crate) struct Tree {
    first: Tracee,
    limits: Limits,
    user: Option<u32>,
    threads: BTreeMap<Tracee, Thread>,
    /// New tracees whose parents have not reported them yet. They stay stopped until then.
    unclaimed: BTreeSet<Tracee>,
    /// Processes that have ended, and that their parents may not have waited for.
    zombies: BTreeSet<Tracee>,
    /// The threads that wait for room to start another.
    queue: VecDeque<(Tracee, Offspring)>,
    ticks_asleep: u32,
    last_event: Instant,
    /// The CPU time of the processes that have ended.
    ended_cpu: Duration,
    /// How the first process ended.
    pub status: Option<ExitStatus>,
    /// Whether a process or thread could not be started because of the limit.
    pub has_refused: bool,
    /// Whether the memory limit was passed at the moment when a process ended.
    pub passed_memory: bool,
}

impl Tree {
    pub fn follow(child: &mut Child, limits: Limits, user: Option<u32>) -> io::Result<Self> {
        let first = child.seize(user)?;
        Ok(Self {
            first,
            limits,
            user,
            threads: [(first, Thread::of(first))].into(),
            unclaimed: BTreeSet::new(),
            zombies: BTreeSet::new(),
            queue: VecDeque::new(),
            ticks_asleep: 0,
            last_event: Instant::now(),
            ended_cpu: Duration::ZERO,
            status: None,
            has_refused: false,
            passed_memory: false,
        })
    }

    /// How long to wait before the next call of [`Self::attend`].
    pub fn pause(&self) -> Duration {
        (self.last_event.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
    }

    /// Handles the events that have happened. Returns whether every process has ended.
    pub fn attend(&mut self) -> io::Result<bool> {
        // All are collected before any is handled, so that a quick tracee cannot keep the others waiting.
        let events = iter::from_fn(|| next_event(false).transpose());
        for (tracee, event) in events.collect::<io::Result<Vec<_>>>()? {
            self.handle(tracee, event);
            self.last_event = Instant::now();
        }
        self.serve_queue();
        Ok(self.threads.is_empty())
    }

    /// Their state together. Call this once a tick.
    pub fn sample(&mut self) -> State {
        self.forget_zombies();
        let asleep = self.threads.iter().all(|(tracee, thread)| {
            thread.activity == Activity::Blocked
                || State::of_thread(tracee.0).map_or(true, |it| it.asleep || it.is_zombie)
        });
        let is_stuck = asleep && !self.queue.is_empty();
        self.ticks_asleep = if is_stuck { self.ticks_asleep + 1 } else { 0 };
        self.has_refused |= self.ticks_asleep >= PATIENCE_TICKS;
        let processes = self.threads.iter().filter(|(id, it)| it.process == **id);
        let running: Duration = processes.flat_map(|(id, _)| process_cpu(id.0)).sum();
        State {
            asleep,
            cpu: self.ended_cpu + running,
            resident_bytes: self.resident_bytes(),
            ..State::default()
        }
    }

    /// The id of one thread of each process that has memory of its own. A first thread that has ended shows none.
    pub fn processes(&self) -> Vec<i32> {
        let mut ids = BTreeMap::new();
        for (tracee, thread) in self.threads.iter().filter(|(_, it)| !it.borrows_memory) {
            let id = ids.entry(thread.process).or_insert(tracee.0);
            if thread.activity != Activity::Exiting {
                *id = tracee.0;
            }
        }
        ids.into_values().collect()
    }

    /// Kills those that are left, and waits until all are gone.
    pub fn reap(&mut self) -> io::Result<Reaped> {
        self.has_refused |= !self.queue.is_empty();
        for tracee in self.threads.keys().chain(&self.unclaimed) {
            tracee.kill();
        }
        while let Some((tracee, event)) = next_event(true)? {
            if let Event::Ended(status, cpu) = event {
                self.record_end(tracee, status, cpu);
            } else {
                tracee.kill();
                tracee.resume(0);
            }
        }
        self.forget_zombies();
        Ok(Reaped {
            status: self.status.ok_or(io::ErrorKind::NotFound)?,
            cpu: self.ended_cpu,
            peak_bytes: 0,
        })
    }

    fn handle(&mut self, tracee: Tracee, event: Event) {
        self.queue.retain(|&(waiting, _)| waiting != tracee);
        if let Event::Ended(status, cpu) = event {
            return self.record_end(tracee, status, cpu);
        }
        let Some(thread) = self.threads.get(&tracee) else {
            match event {
                Event::Exiting => tracee.resume(0),
                _ => _ = self.unclaimed.insert(tracee),
            }
            return;
        };
        let (process, before) = (thread.process, thread.activity);
        self.set(tracee, Activity::Running);
        match event {
            Event::Calls(number, arguments) => match calls::decide(self, number, arguments) {
                Decision::Allow => tracee.resume(0),
                Decision::Return(result) => tracee.skip_call(result),
                Decision::Start(offspring) => {
                    self.set(tracee, Activity::Blocked);
                    self.queue.push_back((tracee, offspring));
                }
            },
            Event::Started(new) => {
                if before == Activity::Starting(Offspring::Borrower) {
                    self.set(tracee, Activity::Blocked);
                }
                tracee.resume(0);
                if let Activity::Starting(offspring) = before {
                    self.claim(new, offspring, process);
                }
            }
            Event::Executed(former) => {
                if self.threads.get(&former).map(|it| it.process) == Some(process) {
                    self.threads.remove(&former);
                }
                self.threads.insert(tracee, Thread::of(tracee));
                tracee.resume(0);
            }
            Event::Exiting => {
                // A short process may live between two ticks.
                self.passed_memory |= process == tracee && self.passes_memory_limit(tracee);
                self.set(tracee, Activity::Exiting);
                tracee.resume(0);
            }
            Event::Suspended => {
                self.set(tracee, Activity::Blocked);
                tracee.stay_suspended();
            }
            Event::Receives(signal) => tracee.resume(signal),
            Event::Ready | Event::Ended(..) => tracee.resume(0),
        }
    }

    fn set(&mut self, tracee: Tracee, activity: Activity) {
        if let Some(thread) = self.threads.get_mut(&tracee) {
            thread.activity = activity;
        }
    }

    fn claim(&mut self, new: Tracee, offspring: Offspring, parent: Tracee) {
        if self.threads.contains_key(&new) || !new.is_ours() {
            return;
        }
        let thread = Thread {
            borrows_memory: offspring == Offspring::Borrower,
            ..Thread::of(match offspring {
                Offspring::Thread => parent,
                Offspring::Process | Offspring::Borrower => new,
            })
        };
        self.threads.insert(new, thread);
        if self.unclaimed.remove(&new) {
            new.resume(0);
        }
    }

    fn record_end(&mut self, tracee: Tracee, status: ExitStatus, cpu: Option<Duration>) {
        self.threads.remove(&tracee);
        self.unclaimed.remove(&tracee);
        self.ended_cpu += cpu.unwrap_or_default();
        if tracee == self.first && self.status.is_none() {
            self.status = Some(status);
        } else if cpu.is_some() {
            self.zombies.insert(tracee);
        }
    }

    /// Lets waiting threads start another, as far as there is room.
    ///
    /// A call at the limit is not refused at once, since whether an earlier thread has ended by then would depend on the
    /// machine's load. It waits for as long as the others work.
    fn serve_queue(&mut self) {
        while let Some(&(tracee, offspring)) = self.queue.front() {
            if self.has_room() {
                self.set(tracee, Activity::Starting(offspring));
                tracee.resume(0);
            } else if self.has_refused {
                self.set(tracee, Activity::Running);
                tracee.skip_call(-libc::EAGAIN);
            } else {
                return;
            }
            self.queue.pop_front();
        }
    }

    /// A thread stops counting before `pthread_join` can return, and a process when its parent has waited for it.
    fn has_room(&mut self) -> bool {
        let places = |(id, thread): (&Tracee, &Thread)| match thread.activity {
            Activity::Exiting if thread.process != *id => 0,
            Activity::Starting(_) => 2,
            _ => 1,
        };
        let taken = self.threads.iter().map(places).sum::<usize>() + self.unclaimed.len();
        let room = (self.limits.processes as usize).saturating_sub(taken);
        if room > 0 && self.zombies.len() >= room {
            self.forget_zombies();
        }
        self.zombies.len() < room
    }

    /// Keeps the zombies that one of the processes has yet to wait for.
    fn forget_zombies(&mut self) {
        self.zombies.retain(|zombie| {
            let state = State::of_thread(zombie.0).ok().filter(|it| it.is_zombie);
            let parent = state.map(|it| it.parent);
            // If we are a container's first process, orphans become our children.
            if parent == Some(1) && process::id() == 1 {
                _ = waitpid(Pid::from_raw(zombie.0), WaitOptions::NOHANG);
            }
            parent.is_some_and(|id| self.threads.contains_key(&Tracee(id)))
        });
    }

    fn has_member(&self, id: i32) -> bool {
        self.threads.contains_key(&Tracee(id)) || self.zombies.contains(&Tracee(id))
    }

    /// Whether this process group is the run's. A group never holds both its processes and others, since the first
    /// process makes a new group and [`calls`] lets none join a foreign one.
    fn has_group(&self, id: i32) -> bool {
        let group = |tracee: &Tracee| getpgid(Pid::from_raw(tracee.0)).ok();
        let mut groups = self.threads.keys().chain(&self.zombies).filter_map(group);
        groups.any(|group| group.as_raw_pid() == id)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.threads.is_empty() {
            // Another error is already on its way to the caller.
            self.reap().ok();
        }
    }
}

impl Thread {
    fn of(process: Tracee) -> Self {
        Self {
            process,
            borrows_memory: false,
            activity: Activity::Running,
        }
    }
}
