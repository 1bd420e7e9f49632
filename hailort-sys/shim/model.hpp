// The entry points for a model and its context.

#pragma once

#include "handles.hpp"

hgenai_status hgenai_model_load(const hgenai_device *device, const hgenai_link *link,
                                const hgenai_model_params *params, hgenai_model **model) {
    return hgenai::guard([&] {
        using namespace hailort::genai;
        auto loaded = std::make_unique<hgenai_model>();
        loaded->claim = device->claim;
        const auto hef = hgenai::to_text(params->hef_path);
        const auto lora = hgenai::to_text(params->lora);
        const auto optimize = params->optimize_memory_on_device;
        hgenai::require(!params->vision || lora.empty(), HGENAI_INVALID_ARGUMENT);

        loaded->connection = hgenai::observe(device->claim->vdevice, [&](auto vdevice) {
            if (params->vision) {
                loaded->vlm.emplace(hgenai::take(VLM::create(vdevice, VLMParams(hef, optimize))));
            } else {
                loaded->llm.emplace(
                    hgenai::take(LLM::create(vdevice, LLMParams(hef, lora, optimize))));
            }
        });
        link->set(loaded->connection);
        *model = loaded.release();
    });
}

hgenai_status hgenai_model_free(hgenai_model *model) {
    return hgenai::guard([&] { delete model; });
}

hgenai_status hgenai_model_sampling(hgenai_model *model, hgenai_sampling *sampling) {
    return hgenai::guard([&] {
        const auto p =
            hgenai::take(model->visit([](auto &m) { return m.create_generator_params(); }));
        *sampling = {p.temperature(),          p.top_p(),     p.top_k(), p.frequency_penalty(),
                     p.max_generated_tokens(), p.do_sample(), p.seed()};
    });
}

hgenai_status hgenai_model_frame_format(hgenai_model *model, hgenai_frame_format *format) {
    return hgenai::guard([&] {
        const auto &vlm = model->vlm.value();
        const auto shape = vlm.input_frame_shape();
        *format = {shape.width,
                   shape.height,
                   shape.features,
                   vlm.input_frame_size(),
                   static_cast<uint32_t>(vlm.input_frame_format_type()),
                   static_cast<uint32_t>(vlm.input_frame_format_order())};
    });
}

hgenai_status hgenai_model_template(hgenai_model *model, hgenai_sink text) {
    return hgenai::guard([&] {
        model->visit([&](auto &m) { hgenai::put(text, hgenai::take(m.prompt_template())); });
    });
}

hgenai_status hgenai_model_tokenize(hgenai_model *model, hgenai_bytes text, hgenai_sink ids) {
    static_assert(sizeof(int) == sizeof(int32_t));
    return hgenai::guard([&] {
        model->visit(
            [&](auto &m) { hgenai::put(ids, hgenai::take(m.tokenize(hgenai::to_text(text)))); });
    });
}

hgenai_status hgenai_model_stop_tokens(hgenai_model *model, hgenai_sink sequences) {
    return hgenai::guard([&] {
        for (const auto &stop :
             hgenai::take(model->visit([](auto &m) { return m.get_stop_tokens(); }))) {
            hgenai::put(sequences, stop);
        }
    });
}

hgenai_status hgenai_model_set_stop_tokens(hgenai_model *model, hgenai_list sequences) {
    return hgenai::guard([&] {
        model->visit(
            [&](auto &m) { hgenai::check(m.set_stop_tokens(hgenai::to_texts(sequences))); });
    });
}

hgenai_status hgenai_model_recovery_sequence(hgenai_model *model, hgenai_sink text) {
    return hgenai::guard([&] {
        model->visit([&](auto &m) {
            hgenai::put(text, hgenai::take(m.get_generation_recovery_sequence()));
        });
    });
}

hgenai_status hgenai_model_set_recovery_sequence(hgenai_model *model, hgenai_bytes text) {
    return hgenai::guard([&] {
        model->visit([&](auto &m) {
            hgenai::check(m.set_generation_recovery_sequence(hgenai::to_text(text)));
        });
    });
}

hgenai_status hgenai_context_capacity(hgenai_model *model, size_t *tokens) {
    return hgenai::guard([&] {
        *tokens = hgenai::take(model->visit([](auto &m) { return m.max_context_capacity(); }));
    });
}

hgenai_status hgenai_context_usage(hgenai_model *model, size_t *tokens) {
    return hgenai::guard([&] {
        *tokens = hgenai::take(model->visit([](auto &m) { return m.get_context_usage_size(); }));
    });
}

hgenai_status hgenai_context_clear(hgenai_model *model) {
    return hgenai::guard([&] { model->visit([](auto &m) { hgenai::check(m.clear_context()); }); });
}

hgenai_status hgenai_context_save(hgenai_model *model, hgenai_sink context) {
    return hgenai::guard([&] {
        model->visit([&](auto &m) { hgenai::put(context, *hgenai::take(m.save_context())); });
    });
}

hgenai_status hgenai_context_load(hgenai_model *model, hgenai_bytes context) {
    return hgenai::guard([&] {
        const auto view = hailort::MemoryView::create_const(context.data, context.size);
        model->visit([&](auto &m) { hgenai::check(m.load_context(view)); });
    });
}
