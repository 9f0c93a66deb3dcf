//! A TCP proxy on loopback, which balances over its targets and can cut its clients off.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinHandle;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Sound,
    /// Connections stay open and nothing arrives, until the link is sound again.
    BlackHole,
    /// Each connection, old or new, is reset.
    Resetting,
}

pub struct Proxy {
    pub address: SocketAddr,
    link: watch::Sender<Link>,
    targets: Arc<[Target]>,
    accepting: JoinHandle<()>,
}

struct Target {
    address: SocketAddr,
    connections: AtomicUsize,
}

impl Proxy {
    pub fn to(addresses: &[SocketAddr]) -> Self {
        let target = |&address| Target {
            address,
            connections: AtomicUsize::new(0),
        };
        let targets: Arc<[_]> = addresses.iter().map(target).collect();
        let listener = RUNTIME
            .block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
            .unwrap();
        let (link, state) = watch::channel(Link::Sound);
        Self {
            address: listener.local_addr().unwrap(),
            link,
            accepting: RUNTIME.spawn(accept(listener, targets.clone(), state)),
            targets,
        }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// How many are open to the target at this place.
    pub fn connections(&self, target: usize) -> usize {
        self.targets[target].connections.load(SeqCst)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(listener: TcpListener, targets: Arc<[Target]>, link: watch::Receiver<Link>) {
    for turn in 0.. {
        let (client, _) = listener.accept().await.unwrap();
        tokio::spawn(serve(client, targets.clone(), turn, link.clone()));
    }
}

/// Passes the client on to the first target that answers, from the one whose turn it is.
async fn serve(
    mut client: TcpStream,
    targets: Arc<[Target]>,
    turn: usize,
    link: watch::Receiver<Link>,
) {
    for place in turn..turn + targets.len() {
        let target = &targets[place % targets.len()];
        if let Ok(mut server) = TcpStream::connect(target.address).await {
            target.connections.fetch_add(1, SeqCst);
            relay(&mut client, &mut server, link).await;
            target.connections.fetch_sub(1, SeqCst);
            break;
        }
    }
    client.set_zero_linger().ok();
}

async fn relay(client: &mut TcpStream, server: &mut TcpStream, mut link: watch::Receiver<Link>) {
    for stream in [&*client, &*server] {
        stream.set_nodelay(true).ok();
    }
    let mut copying = Box::pin(copy_bidirectional(client, server));
    loop {
        let state = *link.borrow_and_update();
        if state == Link::Resetting {
            return;
        }
        tokio::select! {
            biased;
            changed = link.changed() => if changed.is_err() { return },
            _ = &mut copying, if state == Link::Sound => return,
        }
    }
}
