//! The two ends of one read. The source completes it through a [`Reply`]; the caller cancels it by dropping a
//! [`Ticket`].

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

/// The completion callback of one read, which may be called on any thread. A source may drop a cancelled reply
/// uncalled.
pub struct Reply<Answer = Result<Fetched, SourceError>> {
    deliver: Box<dyn FnOnce(Answer) + Send>,
    cancellation: Arc<Cancellation>,
}

/// A handle to a read in flight. Dropping it cancels the read.
#[must_use = "dropping a ticket cancels its read"]
pub struct Ticket(Arc<Cancellation>);

#[derive(Default)]
struct Cancellation {
    cancelled: AtomicBool,
    waker: AtomicWaker,
}

impl Reply {
    /// A reply that passes the answer to `deliver`, and its ticket.
    ///
    /// `deliver` runs on the source's own thread, so it should pass long work to another thread.
    pub fn new(deliver: impl FnOnce(Result<Fetched, SourceError>) + Send + 'static) -> (Self, Ticket) {
        Self::with_ticket(deliver)
    }
}

impl<Answer: 'static> Reply<Answer> {
    pub(crate) fn with_ticket(deliver: impl FnOnce(Answer) + Send + 'static) -> (Self, Ticket) {
        let cancellation = Arc::<Cancellation>::default();
        (Self { deliver: Box::new(deliver), cancellation: cancellation.clone() }, Ticket(cancellation))
    }

    /// Passes a new reply to `start`, and returns a future of its answer, or of `None` if it is dropped unanswered.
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
        self.cancellation.cancelled.load(Ordering::Acquire)
    }

    /// Runs `work` to its end, or drops it and returns `None` as soon as the ticket is dropped.
    pub fn unless_cancelled<Work: Future>(
        &self,
        work: Work,
    ) -> impl Future<Output = Option<Work::Output>> + use<Work, Answer> {
        let cancellation = self.cancellation.clone();
        let cancelled = poll_fn(move |context| {
            cancellation.waker.register(context.waker());
            if cancellation.cancelled.load(Ordering::Acquire) { Poll::Ready(None) } else { Poll::Pending }
        });
        futures_lite::future::or(cancelled, async { Some(work.await) })
    }

    /// For a source that wraps another: a reply that the same ticket cancels. `then` gets its answer and this reply.
    pub fn wrap<Inner>(self, then: impl FnOnce(Inner, Self) + Send + 'static) -> Reply<Inner> {
        Reply { cancellation: self.cancellation.clone(), deliver: Box::new(|inner| then(inner, self)) }
    }

    /// Delivers the answer.
    pub fn send(self, answer: Answer) {
        self.cancellation.waker.take();
        (self.deliver)(answer);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Release);
        self.0.waker.wake();
    }
}

/// The future of an answer. Dropping it cancels the read.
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
