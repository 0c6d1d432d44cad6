//! Calls a provider through gRPC, in protocol 5 or 6. Every call has a deadline.

use super::grpc::Channel;
use super::process::Process;
use super::{Complaint, ProviderEnvironment, ValidationRequest, wire};
use crate::analysis::provider::installed::VerifiedPackage;
use crate::analysis::provider::schema::SchemaKind;
use crate::analysis::provider::{Mode, ProviderFailure};
use crate::lang::value::PathStep;
use std::time::Instant;
use tokio::runtime::Runtime;

pub struct Plugin {
    channel: Channel,
    protocol: u32,
    runtime: Runtime,
    _process: Process,
}

impl Plugin {
    pub fn start(
        package: &VerifiedPackage,
        environment: &ProviderEnvironment,
        deadline: Instant,
    ) -> Result<Plugin, ProviderFailure> {
        let mut process = Process::start(package.program()?, environment)
            .map_err(|_| ProviderFailure::CannotStart)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|_| ProviderFailure::CannotStart)?;
        let handshake = process.handshake(deadline)?;
        let channel = finish(&runtime, deadline, Channel::connect(&handshake.socket))?;
        Ok(Plugin {
            channel,
            protocol: handshake.protocol,
            runtime,
            _process: process,
        })
    }

    pub fn protocol(&self) -> u32 {
        self.protocol
    }

    pub fn schemas(&self, deadline: Instant) -> Result<wire::SchemaResponse, ProviderFailure> {
        let method = match self.protocol {
            5 => "/tfplugin5.Provider/GetSchema",
            _ => "/tfplugin6.Provider/GetProviderSchema",
        };
        let asked = self.channel.clone().call(method, ());
        let response: wire::SchemaResponse = finish(&self.runtime, deadline, asked)?;
        if response.diagnostics.iter().any(wire::Diagnostic::is_error) {
            return Err(ProviderFailure::ProtocolError);
        }
        Ok(response)
    }

    /// Asks all the questions at once. Warnings are left to the engine.
    pub fn validate(
        &self,
        questions: &[ValidationRequest],
        deadline: Instant,
    ) -> Result<Vec<Vec<Complaint>>, ProviderFailure> {
        let ask = |question: &ValidationRequest| {
            let (channel, method) = (self.channel.clone(), self.validation_method(question.kind));
            let request = request(question);
            let is_provider = question.kind == SchemaKind::Provider;
            self.runtime.spawn(async move {
                if is_provider {
                    let request = wire::ValidateProviderRequest {
                        config: request.config,
                    };
                    let response: wire::ValidateProviderResponse =
                        channel.call(method, request).await?;
                    return Ok(response.diagnostics);
                }
                let response: wire::ValidateResponse = channel.call(method, request).await?;
                Ok::<_, ProviderFailure>(response.diagnostics)
            })
        };
        let pending: Vec<_> = questions.iter().map(ask).collect();
        finish(&self.runtime, deadline, async {
            let mut answers = Vec::new();
            for task in pending {
                let diagnostics = task.await.or(Err(ProviderFailure::Crashed))??.into_iter();
                let errors = diagnostics.filter(wire::Diagnostic::is_error);
                answers.push(errors.map(complaint).collect());
            }
            Ok(answers)
        })
    }

    fn validation_method(&self, kind: SchemaKind) -> &'static str {
        let SchemaKind::Resource(mode) = kind else {
            return match self.protocol {
                5 => "/tfplugin5.Provider/PrepareProviderConfig",
                _ => "/tfplugin6.Provider/ValidateProviderConfig",
            };
        };
        match (self.protocol, mode) {
            (5, Mode::Managed) => "/tfplugin5.Provider/ValidateResourceTypeConfig",
            (5, Mode::Data) => "/tfplugin5.Provider/ValidateDataSourceConfig",
            (5, Mode::Ephemeral) => "/tfplugin5.Provider/ValidateEphemeralResourceConfig",
            (_, Mode::Managed) => "/tfplugin6.Provider/ValidateResourceConfig",
            (_, Mode::Data) => "/tfplugin6.Provider/ValidateDataResourceConfig",
            (_, Mode::Ephemeral) => "/tfplugin6.Provider/ValidateEphemeralResourceConfig",
        }
    }
}

fn finish<T>(
    runtime: &Runtime,
    deadline: Instant,
    work: impl Future<Output = Result<T, ProviderFailure>>,
) -> Result<T, ProviderFailure> {
    let timed = runtime.block_on(async { tokio::time::timeout_at(deadline.into(), work).await });
    timed.unwrap_or(Err(ProviderFailure::OutOfTime))
}

fn request(question: &ValidationRequest) -> wire::ValidateRequest {
    // An engine that is too old for write-only arguments will say so itself.
    let capabilities = wire::ClientCapabilities {
        write_only_attributes_allowed: true,
    };
    wire::ValidateRequest {
        type_name: question.type_name.to_owned(),
        config: Some(wire::DynamicValue {
            msgpack: question.arguments.clone(),
        }),
        capabilities: (question.kind == Mode::Managed.into()).then_some(capabilities),
    }
}

fn complaint(diagnostic: wire::Diagnostic) -> Complaint {
    let steps = diagnostic.path.unwrap_or_default().steps.into_iter();
    let path = steps.map_while(|step| match step.selector? {
        wire::Selector::Attribute(name) => Some(PathStep::Attribute(name.into())),
        wire::Selector::Key(key) => Some(PathStep::Key(key.into())),
        wire::Selector::Index(index) => index.try_into().ok().map(PathStep::Index),
    });
    Complaint {
        summary: diagnostic.summary,
        detail: diagnostic.detail,
        path: path.collect(),
    }
}
