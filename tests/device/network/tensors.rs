//! A network's tensors, there and back.

use hailort_genai::{Frame, FrameSpec, ModelKind, Network, Tensor, TensorType};

use super::*;

fn ramp() -> Vec<u8> {
    (0..24).map(|n| n * 10).collect()
}

fn inputs() -> [(&'static str, Tensor); 2] {
    let wide = vec![10_u16, 12, 1000, 65535];
    [("echo/b", wide.into()), ("echo/a", ramp().into())]
}

#[test]
fn a_network_describes_its_tensors_and_gives_real_values_by_name() {
    let (sim, (_folder, path)) = (sim(json!({})), save(&echo().to_hef()));
    let network = Network::load(&sim.open().unwrap(), path).unwrap();
    let described = serde_json::to_value([network.inputs(), network.outputs()]).unwrap();
    assert_eq!(
        [&described[0][1], &described[1][0]],
        [
            &json!({"name": "echo/b", "shape": [1, 2, 2], "element": "u16", "len": 4, "nms": null,
                    "quantization": {"scale": 0.5, "zero_point": 10.0}}),
            &json!({"name": "echo/y", "shape": [2, 4, 3], "element": "f32", "len": 24, "nms": null,
                    "quantization": null}),
        ]
    );
    let info = network.info();
    assert_eq!(
        (&*info.name, info.kind, info.frame_spec),
        ("net", ModelKind::Network, None)
    );

    let outputs = network.run(inputs()).unwrap();
    assert_eq!(
        outputs["echo/x"].as_f32().unwrap(),
        [0.0, 1.0, 495.0, 32762.5]
    );
    let real = outputs["echo/y"].as_f32().unwrap();
    assert_eq!(
        Vec::from_iter(real.iter().map(|x| (x * 255.0).round() as u8)),
        ramp()
    );
    let Some(TraceEvent::Run { model, inputs, .. }) = sim.trace().pop() else {
        panic!("{:?}", sim.trace());
    };
    assert_eq!((&*model, inputs), ("echo", vec![24, 8]));
    drop(network);
    assert_eq!(events(&sim), "open load run unload close");
}

#[test]
fn a_later_run_leaves_the_outputs_of_an_earlier_one_as_they_were() {
    let (sim, (_folder, path)) = (sim(json!({})), save(&echo().to_hef()));
    let network = Network::load(&sim.open().unwrap(), path).unwrap();
    let run = |value: u16| {
        let [_, a] = inputs();
        network.run([a, ("echo/b", vec![value; 4].into())]).unwrap()
    };
    let (first, second) = (run(12), run(14));
    assert_eq!(first["echo/x"].as_f32().unwrap(), [1.0; 4]);
    assert_eq!(second["echo/x"].as_f32().unwrap(), [2.0; 4]);
    drop((first, second));
    assert_eq!(run(16)["echo/x"].as_f32().unwrap(), [3.0; 4]);
}

#[test]
fn the_device_converts_to_and_from_the_chosen_types() {
    let (sim, (_folder, path)) = (sim(json!({})), save(&echo().to_hef()));
    let builder = Network::builder().input_type(TensorType::F32);
    let builder = builder.output_type(TensorType::U16);
    let network = builder.load(&sim.open().unwrap(), path).unwrap();
    let inputs = [
        ("echo/a", vec![1.0_f32; 24]),
        ("echo/b", vec![0.0, 1.0, -5.0, 495.0]),
    ];
    let outputs = network.run(inputs).unwrap();
    assert_eq!(outputs["echo/x"].as_u16().unwrap(), [10, 12, 0, 1000]);
    assert_eq!(outputs["echo/y"].as_u16().unwrap(), [255; 24]);
    assert_eq!(network.outputs()[1].quantization.unwrap().scale, 0.5);
}

#[test]
fn a_detectors_hef_runs_as_a_network_on_a_frame() {
    let sim = sim(json!({"detections": [[found(1, 0.5, [0.1, 0.2, 0.3, 0.4])]]}));
    let builder = Network::builder().output_type(TensorType::U8);
    let network = builder.load(&sim.open().unwrap(), YOLO).unwrap();
    let (input, output) = (&network.inputs()[0], &network.outputs()[0]);
    let nms = output.nms.unwrap();
    assert_eq!(
        (nms.classes, nms.boxes_per_class, output.len),
        (80, 100, 40_080)
    );
    assert_eq!(network.info().frame_spec, Some(FrameSpec::new(640, 640)));

    let frame = Frame::from_rgb(640, 640, vec![7; input.len]).unwrap();
    let outputs = network.run([(&input.name, frame)]).unwrap();
    let values = outputs[&output.name].as_f32().unwrap();
    assert_eq!(values[..8], [0.0, 1.0, 0.2, 0.1, 0.4, 0.3, 0.5, 0.0]);
}

#[test]
fn a_wrong_name_type_or_size_is_refused_before_anything_is_sent() {
    let (sim, (_folder, path)) = (sim(json!({})), save(&echo().to_hef()));
    let network = Network::load(&sim.open().unwrap(), path).unwrap();
    let [b, a] = inputs();
    let turned = Frame::from_rgb(2, 4, ramp()).unwrap();
    for (given, says) in [
        (vec![], r#""echo/a" was not given"#),
        (
            vec![("a", a.1.clone())],
            r#"no input named "a"; its inputs are ["echo/a", "echo/b"]"#,
        ),
        (vec![a.clone(), a.clone()], "more than once"),
        (
            vec![("echo/a", vec![0_f32; 6].into())],
            "takes u8 values, and was given f32",
        ),
        (vec![("echo/a", vec![0_u8; 25].into())], "takes 24 values"),
        (vec![("echo/a", Vec::<u8>::new().into())], "was given 0"),
        (
            vec![("echo/a", turned.into())],
            "is 4×2, and was given a frame of 2×4",
        ),
    ] {
        let error = network
            .run(given.into_iter().chain([b.clone()]))
            .unwrap_err();
        assert!(matches!(error, Error::InvalidRequest { .. }), "{error}");
        assert_says(error, &[says]);
    }
    network.run([a, b]).unwrap();
    assert_eq!(events(&sim), "open load run");
}
