//! The connection to Temporal.

use std::time::Duration;

use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, NamespacedClient};
use temporalio_common::data_converters::{
    DataConverter, DefaultFailureConverter, PayloadConverter,
};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use crate::codec::Codec;
use crate::error::{Error, root_cause};
use crate::queues::Queues;
use crate::store::Store;

const LONGEST_CONNECTING: Duration = Duration::from_secs(10);

pub struct Server {
    pub client: Client,
    address: String,
    pub queues: Queues,
}

impl Server {
    /// The namespace, TLS and API key come from Temporal's own variables and profiles.
    pub async fn connect(address: &str, store: &Store) -> Result<Server, Error> {
        let codec = Codec::of(store.clone()).await?;
        let queues = Queues::of(&codec.store_id);
        let connect = async {
            let mut profile =
                load_client_config_profile(LoadClientConfigProfileOptions::default(), None)?;
            let namespace = profile.namespace.clone().unwrap_or("default".into());
            profile.address = Some(address.into());
            let mut connection = ConnectionOptions::try_from(profile)?;
            connection.connect_timeout = Some(LONGEST_CONNECTING);
            // A failure's message may name a value, so it is sealed too.
            let converter = DataConverter::new(
                PayloadConverter::default(),
                DefaultFailureConverter::new(true),
                codec,
            );
            let options = ClientOptions::new(namespace).data_converter(converter).build();
            Ok::<_, Box<dyn std::error::Error>>(Client::connect(connection, options).await?)
        };
        match connect.await {
            Ok(client) => Ok(Server { client, address: address.into(), queues }),
            Err(cause) => {
                Err(Error::Server { address: address.into(), cause: root_cause(&*cause) })
            }
        }
    }

    pub fn error(&self, cause: impl std::error::Error + 'static) -> Error {
        Error::Server { address: self.address.clone(), cause: root_cause(&cause) }
    }

    /// Whether a worker has asked for its tasks in the last few minutes.
    pub async fn is_served(&self, queue: &str) -> Result<bool, Error> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: queue.into(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        match self.client.clone().describe_task_queue(request.into_request()).await {
            Ok(described) => Ok(!described.into_inner().pollers.is_empty()),
            Err(status) => {
                Err(Error::Server { address: self.address.clone(), cause: status.message().into() })
            }
        }
    }
}
