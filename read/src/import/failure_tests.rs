//! Each way in which a tool says that something is wrong keeps its cause.

use schema::keys::opencl;
use schema::{ErrorCause, Reason, Source, Status};

use super::tests::{AMD_CLINFO, CLINFO, DEVICE_QUERY, ROCMINFO, import, read};

fn source(text: &str) -> Source {
    import(text).sources.remove(0)
}

#[track_caller]
fn assert_fails(text: &str, code: i64, cause: ErrorCause) {
    let source = source(text);
    let error = source
        .error
        .as_ref()
        .map(|error| (error.code, error.is_inferred));
    assert_eq!(
        (source.status, error, source.cause()),
        (Status::Failed, Some((code, false)), Some(cause)),
        "{text:.200}"
    );
}

#[test]
fn device_query_keeps_its_code_and_message() {
    let text =
        "cudaGetDeviceCount returned 35\n-> CUDA driver version is insufficient\nResult = FAIL\n";
    assert_fails(text, 35, ErrorCause::DriverTooOld);
    let failed = source(text);
    assert!(
        failed
            .detail
            .unwrap()
            .ends_with("35: CUDA driver version is insufficient")
    );
    assert!(!failed.truncated);

    assert_fails("cudaGetDeviceCount returned 38\n", 38, ErrorCause::NoDevice);
    assert_fails(
        "cudaGetDeviceCount returned 802\n",
        802,
        ErrorCause::FabricNotReady,
    );
    let busy = "CUDA error at deviceQuery.cpp:9 code=46(cudaErrorDevicesUnavailable) \"cudaSetDevice(0)\"\n";
    assert_fails(busy, 46, ErrorCause::DeviceBusy);
    let of_driver = "checkCudaErrors() Driver API error = 0100 \"none\" from file <deviceQueryDrv.cpp>, line 9.\n";
    assert_fails(of_driver, 100, ErrorCause::NoDevice);
    assert_eq!(
        source(&DEVICE_QUERY.replace("= PASS", "= FAIL")).status,
        Status::Failed
    );
}

#[test]
fn a_failed_run_is_not_blamed_on_the_good_one_after_it() {
    let reports = read(&format!(
        "cudaGetDeviceCount returned 30\nResult = FAIL\n{DEVICE_QUERY}"
    ));
    let statuses = reports.iter().map(|report| report.sources[0].status);
    assert_eq!(Vec::from_iter(statuses), [Status::Failed, Status::Ok]);
}

#[test]
fn rocminfo_gives_the_first_thing_that_went_wrong() {
    let call = "hsa api call failure at: rocminfo.cc:9\nCall returned HSA_STATUS_ERROR_OUT_OF_RESOURCES: No room.\n";
    let after = |line: &str| format!("{line}\n{call}");
    assert_fails(call, 0x1008, ErrorCause::KfdRefused);
    assert_fails(
        "hsa api call failure at line 9, file: a.cc. Call returned 4104\n",
        0x1008,
        ErrorCause::KfdRefused,
    );
    assert_fails(
        &after("ROCk module is NOT loaded"),
        2,
        ErrorCause::MissingFile,
    );
    assert_fails(
        &after("Unable to open /dev/kfd read-write: Permission denied"),
        13,
        ErrorCause::Permission,
    );
    assert_fails(
        &after("Unable to open /dev/kfd read-write: Bad address"),
        0x1008,
        ErrorCause::KfdRefused,
    );
    assert_fails(
        &ROCMINFO.replace("*** Done ***", call),
        0x1008,
        ErrorCause::KfdRefused,
    );
    assert_eq!(source("ROCk module is NOT live\n").status, Status::Failed);

    let built_in = "ROCk module is NOT loaded\nAble to open /dev/kfd read-write";
    assert_eq!(
        import(&ROCMINFO.replace("ROCk module is loaded", built_in)),
        import(ROCMINFO)
    );
}

#[test]
fn hip_info_and_cupy_keep_their_errors() {
    let no_device = ErrorCause::NoDevice;
    assert_fails(
        "checkHipErrors() HIP API error = 0100 \"none\" from file <hipInfo.cpp>, line 9.\n",
        100,
        no_device,
    );
    assert_fails(
        "error: 'hipErrorNoDevice'(1038) at hipInfo.cpp:9\n",
        100,
        no_device,
    );
    let raised = |message| format!("cupy_backends.cuda.api.runtime.CUDARuntimeError: {message}\n");
    assert_fails(
        &raised("cudaErrorInsufficientDriver: too old"),
        35,
        ErrorCause::DriverTooOld,
    );
    assert_fails(
        &raised("cudaErrorNoDevice: no CUDA-capable device is detected"),
        100,
        no_device,
    );
    assert_fails(&raised("hipErrorNoDevice: none"), 100, no_device);
}

#[test]
fn clinfo_tells_a_broken_driver_from_a_query_that_is_refused() {
    let with_kernel = |error: &str| {
        CLINFO.replace(
            "(kernel)     32",
            &format!("(kernel)     <getWGsizes:9: {error}>"),
        )
    };
    assert_fails(
        &with_kernel("create kernel : error -46"),
        -46,
        ErrorCause::BuildFailed,
    );
    assert_fails(
        &with_kernel("create context : error -6"),
        -6,
        ErrorCause::OutOfResources,
    );
    assert_eq!(
        source(&with_kernel("build program : error -3")).status,
        Status::Ok
    );
    assert_fails(
        "main:9: number of platforms : error -1001\n",
        -1001,
        ErrorCause::NoPlatform,
    );
    assert_fails(
        "ERROR: clGetPlatformIDs(-1001)\n",
        -1001,
        ErrorCause::NoPlatform,
    );
    let (start, _) = AMD_CLINFO.split_once("  Device endianess").unwrap();
    assert_fails(
        &format!("{start}ERROR: clBuildProgram(-11)\n"),
        -11,
        ErrorCause::BuildFailed,
    );
    let (start, _) = CLINFO.split_once("Number of devices").unwrap();
    let no_count =
        format!("{start}Number of devices    <gather:9: number of devices : error -5>\n");
    assert_fails(&no_count, -5, ErrorCause::OutOfResources);

    for (outcome, reason) in [
        ("error -30", Reason::Unsupported),
        ("error -5", Reason::Error),
        ("size mismatch (requested 8, we offer 4)", Reason::Unknown),
    ] {
        let report = import(&CLINFO.replace(
            "1980MHz",
            &format!("<printDeviceInfo:22: get CLOCK : {outcome}>"),
        ));
        let why = report.devices[0]
            .unavailable
            .get(opencl::MAX_CLOCK_FREQUENCY);
        assert_eq!(why.map(|why| &why.reason), Some(&reason));
    }
}

#[test]
fn a_tool_that_died_has_crashed_and_was_not_cut_off_by_its_user() {
    let (start, _) = CLINFO.split_once("  Warp size").unwrap();
    let crashed = source(&format!("{start}Segmentation fault (core dumped)\n"));
    assert_eq!(
        (crashed.status, crashed.truncated),
        (Status::Crashed, false)
    );
    assert_eq!(
        source(&format!("{CLINFO}Segmentation fault\n")).status,
        Status::Ok
    );
}
