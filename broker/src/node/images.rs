//! Following the metadata log.

use std::sync::Arc;

use klamm_raft::metadata::Image;
use tokio::sync::watch;

use crate::api::Broker;

/// Hands each new image to the replicas and then to the coordinators, which build on them.
pub(super) async fn follow(broker: Arc<Broker>, mut images: watch::Receiver<Arc<Image>>, applied: watch::Sender<u64>) {
    while images.changed().await.is_ok() {
        let image = images.borrow_and_update().clone();
        let (position, subsystems) = (image.position(), broker.clone());
        let apply = move || {
            let previous = subsystems.replicas.view().image.clone();
            subsystems.replicas.apply(image.clone());
            subsystems.groups.on_image(&previous, &image);
            subsystems.transactions.on_image(&image);
        };
        broker.env.threads.run(apply).await;
        applied.send_replace(position);
        broker.quorum.applied(position);
    }
}
