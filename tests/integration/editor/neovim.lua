-- Types a mistake into prod.tfvars, sees it marked, applies its fix, sees it go, completes an attribute, and saves.
-- The argument is the one position encoding that Neovim offers.

---@type string
local encoding = arg[1]

--- Only a test that fails waits this long.
local PATIENCE = 20000

---@param what string
---@param has_happened fun(): boolean
local function wait_until(what, has_happened)
    assert(
        vim.wait(PATIENCE, has_happened, 10),
        "timed out waiting until " .. what .. "\n" .. vim.inspect(vim.diagnostic.get(0))
    )
end

---@param keys string
local function press(keys)
    vim.api.nvim_feedkeys(vim.keycode(keys), "tx", false)
end

vim.lsp.config("tfguard", { capabilities = { general = { positionEncodings = { encoding } } } })
vim.cmd.edit("prod.tfvars")
wait_until("the server attaches", function()
    return #vim.lsp.get_clients({ bufnr = 0, name = "tfguard" }) == 1
end)
assert(vim.lsp.get_clients()[1].offset_encoding == encoding, "the server chose another encoding")

press('o  a = { icon = "🚀", members = "ada" }<Esc>')
wait_until("the mistake is marked", function()
    local found = vim.diagnostic.get(0)
    return #found == 1 and found[1].code == "wrong-type"
end)
local mistake = vim.diagnostic.get(0)[1]
local marked = vim.api.nvim_buf_get_text(0, mistake.lnum, mistake.col, mistake.end_lnum, mistake.end_col, {})
assert(marked[1] == '"ada"', vim.inspect(marked))

vim.api.nvim_win_set_cursor(0, { mistake.lnum + 1, mistake.col })
vim.lsp.buf.code_action({ apply = true })
wait_until("the finding goes", function()
    return #vim.diagnostic.get(0) == 0
end)

-- The answer has to come while insert mode lasts, so one of the keys waits for it.
vim.o.completeopt = "menuone,noinsert"
vim.keymap.set("i", "<F2>", function()
    wait_until("an attribute is offered", function()
        return #vim.fn.complete_info({ "items" }).items > 0
    end)
end)
press("$F]a, on<C-x><C-o><F2><C-y>true<Esc>")
vim.cmd.write()
