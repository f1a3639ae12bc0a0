//! The two activities. They beat while the workshop, on a thread of its own, does their work.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use aios_run::Post;
use aios_run::machine::Answer;
use aios_run::remote::{Batch, Order, Receipt};
use futures_util::future::LocalBoxFuture;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::store::Store;
use crate::workshop::Workshop;

/// A worker that is silent for this long is taken to be lost.
pub const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);

/// A cancellation comes in the answer to a heartbeat.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

pub type Errand = Box<dyn for<'w> FnOnce(&'w Workshop) -> LocalBoxFuture<'w, ()> + Send>;

#[derive(Clone)]
pub struct Activities {
    pub store: Store,
    pub workshop: mpsc::UnboundedSender<Errand>,
    /// This worker is closing, and its orders must go to others.
    pub closing: CancellationToken,
}

#[activities]
impl Activities {
    #[activity(name = "step")]
    pub async fn fill(
        self: Arc<Self>,
        context: ActivityContext,
        input: (String, Order),
    ) -> Result<Receipt, ActivityError> {
        let ((project, order), stop, (done, receipt)) =
            (input, self.closing.child_token(), oneshot::channel());
        let (is_a_repeat, may_cost, stopped) =
            (context.info().attempt > 1, order.may_cost(), stop.clone());
        let _ = self.workshop.send(Box::new(move |workshop| {
            Box::pin(async move {
                drop(done.send(workshop.fill(&project, order, is_a_repeat, stopped).await))
            })
        }));
        let receipt = beating(&context, &stop, receipt).await.map_err(elsewhere)?;
        match receipt {
            _ if self.closing.is_cancelled() => Err(elsewhere("its worker was stopped")),
            Ok(receipt) => Ok(receipt.after_a_loss(may_cost && is_a_repeat)),
            Err(Error::Refused(why)) => Ok(Receipt::of(Answer::Undone(why))),
            Err(trouble) => Err(elsewhere(trouble)),
        }
    }

    /// Gives warnings about the notifications, or `None` if another sitting has taken the run over.
    #[activity(name = "records")]
    pub async fn file(
        self: Arc<Self>,
        context: ActivityContext,
        input: (String, Batch, Vec<Post>),
    ) -> Result<Option<Vec<String>>, ActivityError> {
        let ((project, batch, posts), (done, warnings)) = (input, oneshot::channel());
        let run_id = context.info().workflow_id.as_deref().unwrap_or_default();
        let work = async {
            if !self.store.file(run_id, &batch).await.map_err(elsewhere)? {
                return Ok(None);
            }
            let _ = self.workshop.send(Box::new(move |workshop| {
                Box::pin(async move { drop(done.send(workshop.notify(&project, posts).await)) })
            }));
            warnings.await.map(Some).map_err(elsewhere)
        };
        beating(&context, &CancellationToken::new(), work).await
    }
}

/// Waits for `work`, even after Temporal has called it off and `stop` has been passed on.
async fn beating<T>(
    context: &ActivityContext,
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            biased;
            result = &mut work => return result,
            () = context.cancelled(), if !stop.is_cancelled() => stop.cancel(),
            () = tokio::time::sleep(HEARTBEAT) => drop(context.record_heartbeat(()).await),
        }
    }
}

/// Temporal offers the activity again.
fn elsewhere(why: impl ToString) -> ActivityError {
    ApplicationFailure::new(why.to_string()).into()
}
