resource "terraform_data" "key" {}

module "bucket" {
  source = "./bucket"
  key_id = terraform_data.key.id
}
