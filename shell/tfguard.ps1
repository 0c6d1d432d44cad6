# Makes `tofu` and `terraform` run through tfguard. In $PROFILE:
#   tfguard shell powershell | Out-String | Invoke-Expression

function global:Invoke-TfguardEngine([string] $Engine, [object[]] $Arguments, [bool] $IsPiped, [object[]] $Lines) {
    $asksForText = $Arguments.Count -eq 1 -and $Arguments[0] -cin '--help', '--version'
    $name = if ($asksForText) { $Engine } else { 'tfguard' }
    $program = Get-Command $name -CommandType Application -ErrorAction Stop | Select-Object -First 1
    $before = $env:TFGUARD_ENGINE
    $env:TFGUARD_ENGINE = $Engine
    try {
        # Without a pipe the engine must keep the console, so that it can prompt.
        if ($IsPiped) { $Lines | & $program @Arguments } else { & $program @Arguments }
    } finally {
        $env:TFGUARD_ENGINE = $before
    }
}

function global:tofu { Invoke-TfguardEngine 'tofu' $args $MyInvocation.ExpectingInput @($input) }
function global:terraform { Invoke-TfguardEngine 'terraform' $args $MyInvocation.ExpectingInput @($input) }
