-- Completes and hovers in a `module` block, renames the child's variable, and then changes a file behind Neovim's back.

--- Only a test that fails waits this long.
local PATIENCE = 20000

---@param what string
---@param has_happened fun(): boolean
local function wait_until(what, has_happened)
    assert(
        vim.wait(PATIENCE, has_happened, 10),
        "timed out waiting until " .. what .. "\n" .. vim.inspect(vim.diagnostic.get())
    )
end

---@param keys string
local function press(keys)
    vim.api.nvim_feedkeys(vim.keycode(keys), "tx", false)
end

---@param name string
local function open(name)
    vim.cmd.edit(name)
    wait_until("the server attaches to " .. name, function()
        return #vim.lsp.get_clients({ bufnr = 0, name = "tfguard" }) == 1
    end)
end

open("sizes.csv")
open("main.tofu")

-- The answer has to come while insert mode lasts, so one of the keys waits for it.
vim.o.completeopt = "menuone,noinsert"
vim.keymap.set("i", "<F2>", function()
    wait_until("an attribute is suggested", function()
        return #vim.fn.complete_info({ "items" }).items > 0
    end)
end)
press("/size = <CR>$F i, sp<C-x><C-o><F2><C-y>true<Esc>")

press("0/size<CR>")
local buffer = vim.api.nvim_get_current_buf()
vim.lsp.buf.hover()
wait_until("the hover opens", function()
    return vim.b[buffer].lsp_floating_preview ~= nil
end)
local popup = vim.api.nvim_win_get_buf(vim.b[buffer].lsp_floating_preview)
local hover = table.concat(vim.api.nvim_buf_get_lines(popup, 0, -1, false), "\n")
assert(hover:find("3  # module.app", 1, true) and hover:find("var.pool.size: number", 1, true), hover)

press("^")
vim.lsp.buf.rename("machines")
wait_until("the argument is renamed", function()
    return vim.api.nvim_get_current_line():find("machines = ", 1, true) ~= nil
end)
vim.cmd.wall()

vim.fn.writefile({ "tier = []" }, "terraform.tfvars")
wait_until("the file that changed on disk is marked", function()
    local found = vim.diagnostic.get()
    return #found == 1 and vim.api.nvim_buf_get_name(found[1].bufnr or 0):find("terraform.tfvars", 1, true) ~= nil
end)
