//! The two ends of one read: the source holds the reply, and the reader the ticket.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

use atomic_waker::AtomicWaker;

use super::{Fetched, SourceError};

/// Takes the answer to one read, on any thread. A source may drop a cancelled reply unanswered.
pub struct Reply<Answer = Result<Fetched, SourceError>> {
    deliver: Box<dyn FnOnce(Answer) + Send>,
    interest: Arc<Interest>,
}

/// Keeps a read wanted: dropping it cancels the read.
#[must_use = "dropping a ticket cancels its read"]
pub struct Ticket(Arc<Interest>);

#[derive(Default)]
struct Interest {
    cancelled: AtomicBool,
    watcher: AtomicWaker,
}

impl Reply {
    /// A reply that passes the answer to `deliver`, and its ticket.
    ///
    /// `deliver` runs on the source's own thread, so it should hand long work on.
    pub fn new(deliver: impl FnOnce(Result<Fetched, SourceError>) + Send + 'static) -> (Self, Ticket) {
        Self::with_ticket(deliver)
    }
}

impl<Answer: 'static> Reply<Answer> {
    pub(crate) fn with_ticket(deliver: impl FnOnce(Answer) + Send + 'static) -> (Self, Ticket) {
        let interest = Arc::<Interest>::default();
        (Self { deliver: Box::new(deliver), interest: interest.clone() }, Ticket(interest))
    }

    /// Hands a reply to `start`, and gives its answer, or `None` if it was dropped unanswered.
    pub(crate) fn to_future<Start: FnOnce(Self)>(start: Start) -> Pending<Answer>
    where
        Answer: Send,
    {
        let (sender, receiver) = futures_channel::oneshot::channel();
        let (reply, _ticket) = Self::with_ticket(|answer| drop(sender.send(answer)));
        start(reply);
        Pending { receiver, _ticket }
    }

    /// Whether the ticket was dropped, so that the source may give up.
    pub fn is_cancelled(&self) -> bool {
        self.interest.cancelled.load(Ordering::Acquire)
    }

    /// Runs `work` to its end, or drops it and gives `None` as soon as the ticket is dropped.
    pub fn unless_cancelled<Work: Future>(
        &self,
        work: Work,
    ) -> impl Future<Output = Option<Work::Output>> + use<Work, Answer> {
        let interest = self.interest.clone();
        let cancelled = poll_fn(move |context| {
            interest.watcher.register(context.waker());
            if interest.cancelled.load(Ordering::Acquire) { Poll::Ready(None) } else { Poll::Pending }
        });
        futures_lite::future::or(cancelled, async { Some(work.await) })
    }

    /// A reply under the same ticket, for a source that wraps another: `then` gets the inner answer and this reply.
    pub fn wrap<Inner>(self, then: impl FnOnce(Inner, Self) + Send + 'static) -> Reply<Inner> {
        Reply { interest: self.interest.clone(), deliver: Box::new(|inner| then(inner, self)) }
    }

    /// Delivers the answer.
    pub fn send(self, answer: Answer) {
        self.interest.watcher.take();
        (self.deliver)(answer);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Release);
        self.0.watcher.wake();
    }
}

/// An answer on its way; dropping this cancels it.
pub(crate) struct Pending<Answer> {
    receiver: futures_channel::oneshot::Receiver<Answer>,
    _ticket: Ticket,
}

impl<Answer> Future for Pending<Answer> {
    type Output = Option<Answer>;

    fn poll(mut self: std::pin::Pin<&mut Self>, context: &mut std::task::Context<'_>) -> Poll<Option<Answer>> {
        std::pin::Pin::new(&mut self.receiver).poll(context).map(Result::ok)
    }
}
