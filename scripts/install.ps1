<#
.SYNOPSIS
Installs grok-delegate on Windows, registers it with the hosts it finds, and runs its self-test.

.DESCRIPTION
The script only fetches a binary. That binary puts itself in place and records where `update` should look.
With no source, a published script installs its latest release, and a script in a checkout builds that checkout.

.PARAMETER From
A release archive, as a URL or a path.
.PARAMETER Sha256
The archive's checksum. By default it is read from the archive's address with .sha256 added.
.PARAMETER Repo
A git repository to build from.
.PARAMETER Project
A project to opt in.
.PARAMETER Preset
The project's preset: cheap, standard or max.
.PARAMETER BinDir
Where the binary goes. The default, .local\bin in your profile, is added to your PATH.
.PARAMETER NoHosts
Do not register with Claude Code, Codex or Cursor.
.PARAMETER NoSandbox
Let jobs run unconfined, without asking. Windows has no confinement, so jobs are refused until you agree.
#>
param(
    [string]$From,
    [string]$Sha256,
    [string]$Repo,
    [string]$Project,
    [string]$Preset,
    [string]$BinDir,
    [switch]$NoHosts,
    [switch]$NoSandbox
)

# In a scope of its own, and failing by `throw`: piped to Invoke-Expression, the script runs in the user's session,
# where `exit` would close the window and preferences would stay set.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    # The release workflow fills this in with the address that its archives are published under.
    $releases = ''

    $onWindows = $env:OS -eq 'Windows_NT'
    $name = if ($onWindows) { 'grok-delegate.exe' } else { 'grok-delegate' }
    $defaultBinDir = [IO.Path]::Combine($HOME, '.local', 'bin')

    function Assert-Program($Program, $Command) {
        if (-not (Get-Command $Program -ErrorAction Ignore)) { throw "$Program is not installed. Next: $Command" }
    }

    function Assert-Success($Failure) {
        if ($LASTEXITCODE -ne 0) { throw $Failure }
    }

    function Invoke-In($Directory, [scriptblock]$Action) {
        Push-Location -LiteralPath $Directory
        try { & $Action } finally { Pop-Location }
    }

    function Get-FullPath($Path) {
        $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    }

    function Copy-Location($Location, $File) {
        if ($Location -match '^file://') { Copy-Item -LiteralPath ([uri]$Location).LocalPath -Destination $File }
        elseif ($Location -match '://') { Invoke-WebRequest -UseBasicParsing -Uri $Location -OutFile $File }
        else { Copy-Item -LiteralPath $Location -Destination $File }
    }

    # Each Get- function leaves the binary in $work\bin, and returns the arguments that describe its source.
    function Get-Archive($Location) {
        Assert-Program tar 'update Windows, which includes it, or pass -Repo URL'
        if ($Location -notmatch '://') { $Location = Get-FullPath $Location }
        $file = Join-Path $work 'archive.tar.gz'
        Copy-Location $Location $file
        $expected = $Sha256
        if (-not $expected) {
            try { Copy-Location "$Location.sha256" "$file.sha256" }
            catch { throw "Could not fetch $Location.sha256. Next: pass -Sha256 HEX" }
            $expected = [regex]::Match("$(Get-Content -Raw -LiteralPath "$file.sha256")", '[0-9A-Fa-f]{64}').Value
        }
        $actual = (Get-FileHash -Algorithm SHA256 -LiteralPath $file).Hash.ToLowerInvariant()
        if ($actual -ne $expected) { throw "The archive's SHA-256 is $actual, not $expected; nothing was installed." }
        # Relative names: Git's tar, if it comes first on PATH, reads a drive letter as a host.
        Invoke-In $work { tar -xzf archive.tar.gz -C bin $name | Out-Host }
        Assert-Success "$Location is not a grok-delegate release."
        '--archive', $Location, '--revision', $actual
    }

    function Get-Build($Source) {
        Assert-Program cargo 'winget install Rustlang.Rustup'
        'Building grok-delegate; this takes a few minutes.' | Out-Host
        Invoke-In $Source { cargo install --quiet --locked --path . --root $work | Out-Host }
        Assert-Success 'The build failed; nothing was installed.'
        $origin = git -C $Source config remote.origin.url
        '--repo', $(if ($origin) { $origin } else { $Source }), '--revision', (git -C $Source rev-parse HEAD)
    }

    function Get-Binary {
        $checkout = if ($PSScriptRoot) { Split-Path -Parent $PSScriptRoot }
        if ($From) {
            Get-Archive $From
        } elseif ($Repo) {
            git clone --quiet -- $Repo (Join-Path $work 'source') | Out-Host
            Assert-Success "Could not clone $Repo."
            Get-Build (Join-Path $work 'source')
        } elseif ($releases) {
            Get-Archive "$releases/grok-delegate-x86_64-pc-windows-msvc.tar.gz"
        } elseif ($checkout -and (Test-Path -LiteralPath (Join-Path $checkout '.git'))) {
            Get-Build $checkout
            '--checkout', $checkout
        } else {
            throw 'There is nothing to install from. Next: pass -From ARCHIVE or -Repo URL'
        }
    }

    function Test-UnconfinedAgreed {
        if ($NoSandbox) { return $true }
        $settings = [IO.Path]::Combine($HOME, '.config', 'grok-delegate', 'config.toml')
        if ((Test-Path -LiteralPath $settings) -and (Select-String -Quiet '^\s*sandbox\s*=' -LiteralPath $settings)) {
            return $false
        }
        'Windows has no confinement: Grok and your tests could write wherever you can.' | Out-Host
        # Read-Host throws where nobody can answer, and no answer is no.
        $answer = try { Read-Host 'Run jobs unconfined? [y/N]' } catch { '' }
        if ("$answer".Trim() -match '^(y|yes)$') { return $true }
        'Jobs are refused until you run this script again with -NoSandbox.' | Out-Host
        $false
    }

    function Add-UserPath($Directory) {
        # Through the registry, which keeps entries such as %USERPROFILE% unexpanded.
        $path = (Get-Item HKCU:\Environment).GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if ([Environment]::ExpandEnvironmentVariables($path) -split ';' -contains $Directory) { return }
        Set-ItemProperty HKCU:\Environment -Name Path -Type ExpandString -Value "$path;$Directory".TrimStart(';')
        # Setting any variable this way tells running programs that the environment changed.
        [Environment]::SetEnvironmentVariable('GROK_DELEGATE_INSTALLING', [NullString]::Value, 'User')
        $env:Path += ";$Directory"
    }

    if ($From -and $Repo) { throw '-From and -Repo are two sources. Next: pass one of them' }
    if ($Preset -and -not $Project) { throw '-Preset belongs to a project. Next: pass -Project DIR too' }
    if ($Project -and -not (Test-Path -PathType Container -LiteralPath $Project)) {
        throw "The project $Project is not a directory."
    }
    Assert-Program git 'winget install Git.Git'

    $destination = if ($BinDir) { Get-FullPath $BinDir } else { $defaultBinDir }
    $work = Join-Path ([IO.Path]::GetTempPath()) "grok-delegate-$([guid]::NewGuid())"
    $null = [IO.Directory]::CreateDirectory((Join-Path $work 'bin'))
    try {
        $arguments = @(Get-Binary)
        if (Test-UnconfinedAgreed) { $arguments += '--no-sandbox' }
        & ([IO.Path]::Combine($work, 'bin', $name)) install --bin-dir $destination @arguments
        Assert-Success 'The binary could not be put in place.'
    } finally {
        Remove-Item -Recurse -Force -LiteralPath $work -ErrorAction Ignore
    }
    if ($onWindows -and $destination -eq $defaultBinDir) { Add-UserPath $destination }

    # One step's failure does not skip the others: each is of use alone, and the self-test names what is left to do.
    $binary = Join-Path $destination $name
    $failed = @()
    if ($Project) {
        $init = @('init') + @(if ($Preset) { '--preset', $Preset })
        Invoke-In $Project { & $binary @init }
        if ($LASTEXITCODE -ne 0) { $failed += 'opting the project in' }
    }
    if (-not $NoHosts) {
        & $binary setup
        if ($LASTEXITCODE -ne 0) { $failed += 'registering a host' }
    }
    Invoke-In $(if ($Project) { $Project } else { '.' }) { & $binary doctor }
    if ($LASTEXITCODE -ne 0) { 'grok-delegate is installed. Mend what failed above, then run: grok-delegate doctor' }
    if ($failed) { throw "grok-delegate is installed, but $($failed -join ' and ') failed; see above." }
}
