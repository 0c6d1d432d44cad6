//! Which line comes first for an error from a cloud. The messages are written after the forms that the AWS, Google
//! and Azure providers use. In a configuration, `# first` marks the expected line.

use super::{Answer, Why, errors_in};
use crate::analysis::redact::Secrets;
use crate::properties::fixture::Fixture;

fn explain(fixture: &Fixture, message: &str, address: &str) -> Answer {
    let errors = errors_in(&format!("Error: {message}\n\n  with {address},\n"));
    fixture.evaluated(|evaluation| {
        Why::new(evaluation, Secrets::of(evaluation))
            .errors(&[&errors[0]])
            .remove(0)
            .reply
            .unwrap()
            .remove(0)
    })
}

#[track_caller]
fn assert_first(text: &str, message: &str, address: &str) {
    let fixture = Fixture::new(text);
    let answer = explain(&fixture, message, address);
    let place =
        |source: &super::Source| format!("{}:{}", source.location.name, source.location.start.line);
    let lines: Vec<String> = answer.sources.iter().map(place).collect();
    assert_eq!(
        lines[..1],
        fixture.lines_marked("# first"),
        "{message}: {lines:?}"
    );
}

const DATABASE: &str = r#"
    variable "db" {}
    provider "aws" { region = var.db.region }
    resource "aws_db_subnet_group" "g" { subnet_ids = var.db.subnets }
    resource "aws_db_instance" "d" {
      identifier           = "${var.db.name}-db"
      db_name              = "app"
      engine               = var.db.engine
      engine_version       = var.db.version
      instance_class       = var.db.class
      allocated_storage    = var.db.storage
      db_subnet_group_name = aws_db_subnet_group.g.id
      tags                 = { Name = "${var.db.name}-db" }
    }
    -- terraform.tfvars --
    db = {
      name    = "orders"
      engine  = "postgres"
      version = "9.6"
      class   = "db.t2.micro"
      storage = 10
      region  = "eu-south-9"
      subnets = [
        "subnet-0a",
        "subnet-0b",
      ]
    }"#;

#[test]
fn what_the_message_quotes_or_names_comes_before_the_resource_s_own_name() {
    let preamble = "creating RDS DB Instance (orders-db): operation error RDS: CreateDBInstance, \
                    https response error StatusCode: 400, RequestID: 1f-2e, api error";
    for (reason, value) in [
        (
            "InvalidParameterCombination: Cannot find version 9.6 for postgres",
            "\"9.6\"",
        ),
        (
            "InvalidParameterValue: Invalid DBInstanceClass for orders-db",
            "micro\"",
        ),
        (
            "InvalidParameterCombination: Invalid storage size for orders-db: 10",
            "= 10",
        ),
        (
            "DBInstanceAlreadyExists: DB instance already exists",
            "\"orders\"",
        ),
        (
            "OptInRequired: The region eu-south-9 is not enabled",
            "south-9\"",
        ),
        (
            "InvalidSubnet: The subnet subnet-0b is in another network",
            "0b\",",
        ),
    ] {
        let text = DATABASE.replace(value, &format!("{value} # first"));
        assert_first(&text, &format!("{preamble} {reason}"), "aws_db_instance.d");
    }
}

#[test]
fn the_names_that_identify_a_resource_in_azure_and_google_count_for_little() {
    let machine = r#"
        variable "vm" {}
        resource "cloud_virtual_machine" "m" {
          name                = var.vm.name
          resource_group_name = var.vm.group
          location            = var.vm.location
          size                = var.vm.size
        }
        -- terraform.tfvars --
        vm = {
          name     = "web-1"
          group    = "shop-prod"
          location = "west-2"
          size     = "Large_9" # first
        }"#;
    for message in [
        "creating Virtual Machine (Subscription: \"0\"\nResource Group Name: \"shop-prod\"\nVirtual Machine Name: \
         \"web-1\"): SkuNotAvailable: The size 'Large_9' is not available in location 'west-2'",
        "Error creating instance: googleapi: Error 404: 'projects/shop-prod/zones/west-2/types/Large_9' was not found",
    ] {
        assert_first(machine, message, "cloud_virtual_machine.m");
    }
}

#[test]
fn the_answer_is_the_line_inside_a_local() {
    let message =
        "creating IAM Policy (p): MalformedPolicyDocument: The action s3:GetObjct does not exist";
    for local in [
        "{\nA = \"s3:ListBucket\"\nB = \"s3:GetObjct\" # first\n}",
        "jsonencode({\nA = path.module\nB = [\"s3:GetObjct\"] # first\n})",
        "<<END\nallow s3:ListBucket\nallow s3:GetObjct # first\nEND",
    ] {
        let text = format!(
            "locals {{\npolicy = {local}\n}}\nresource \"a\" \"p\" {{\nname = \"p\"\npolicy = local.policy\n}}"
        );
        assert_first(&text, message, "a.p");
    }
}

#[test]
fn an_instance_that_is_not_known_may_exist() {
    let modules = r#"
        variable "size" {}
        data "a" "all" {}
        module "remote" {
          source = "example/net/aws"
          size   = var.size
        }
        module "each" {
          source   = "./m"
          for_each = data.a.all.names
          size     = var.size
        }
        -- m/main.tf --
        variable "size" {}
        resource "a" "b" { size = var.size }
        -- terraform.tfvars --
        size = "x9.huge" # first"#;
    for address in ["module.remote.a.b[0]", "module.each[\"k\"].a.b"] {
        assert_first(modules, "creating B (b): x9.huge is not supported", address);
    }
}

#[test]
fn the_fallback_of_a_secret_is_hidden() {
    for fallback in [
        "try(var.db.password, \"elm\")",
        "lookup(var.db, \"password\", \"elm\")",
        "coalesce(var.db.token, local.other)",
        "var.db.token != null ? var.db.token : \"elm\"",
    ] {
        let text = format!(
            "variable \"db\" {{ default = {{ token = null }} }}\nlocals {{ other = \"elm\" }}\n\
             locals {{ login = upper(\"app-${{{fallback}}}\") }}\n\
             resource \"a\" \"b\" {{ line = \"${{a.c.id}}${{{fallback}}}\" }}\nresource \"a\" \"c\" {{}}"
        );
        Fixture::new(&text).evaluated(|evaluation| {
            for address in ["local.login", "a.b.line"] {
                let answer = Why::new(evaluation, Secrets::of(evaluation))
                    .address(address)
                    .unwrap()
                    .remove(0);
                assert_eq!(answer.value, None, "{fallback}");
                let sources = answer.sources.iter().chain(&answer.opaque);
                let mut lines = sources.filter_map(|source| source.excerpt.as_ref());
                assert!(lines.all(|step| !step.line.contains("elm")), "{fallback}");
            }
        });
    }
}
