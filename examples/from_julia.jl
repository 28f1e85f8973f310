# The C interface from Julia: exact products of host arrays and their views.
#
#     LD_LIBRARY_PATH=build/lib julia examples/from_julia.jl

const LIBRARY = "libtuned.so.0"
const DTYPES = Dict(T => code for (code, T) in enumerate((Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64)))

struct TunedMatrix
    struct_size::UInt32
    dtype::Int32
    data::Ptr{Cvoid}
    rows::Int64
    cols::Int64
    row_stride::Int64
    col_stride::Int64
    batch::Int64
    batch_stride::Int64
    prepared::Ptr{Cvoid}
end

TunedMatrix(x::AbstractMatrix) =
    TunedMatrix(sizeof(TunedMatrix), DTYPES[eltype(x)], pointer(x), size(x)..., strides(x)..., 1, 0, C_NULL)

Base.@kwdef struct TunedScalar
    kind::Int32 = 0
    value::Int64 = 0
end

# A binding may stop after the last field that it needs: the rest keep their defaults.
Base.@kwdef struct MatmulOptions
    struct_size::UInt32 = sizeof(MatmulOptions)
    precision::Int32 = 0
    alpha::TunedScalar = TunedScalar()
    beta::TunedScalar = TunedScalar()
    addend::Ptr{TunedMatrix} = C_NULL
    modulus::UInt64 = 0
end

function matmul!(c, a, b; modulus = 0)
    status = GC.@preserve a b c ccall(
        (:tuned_matmul, LIBRARY), Cint,
        (Ptr{Cvoid}, Ref{TunedMatrix}, Ref{TunedMatrix}, Ref{TunedMatrix}, Ref{MatmulOptions}),
        C_NULL, TunedMatrix(a), TunedMatrix(b), TunedMatrix(c), MatmulOptions(; modulus))
    status == 0 || error(unsafe_string(ccall((:tuned_last_error, LIBRARY), Cstring, ())))
    return c
end

a, b = rand(Int64, 60, 50), rand(Int64, 50, 40)
@assert matmul!(zeros(Int64, 60, 40), a, b) == a * b  # both wrap

q = 2^61 - 1
rows = view(a, 60:-2:1, :)
@assert matmul!(zeros(Int64, 30, 40), rows, b; modulus = q) == mod.(big.(rows) * big.(b), q)
println("both products are exact")

try
    matmul!(zeros(Int64, 60, 60), a, a)
catch refusal
    println("a bad shape is refused: ", refusal.msg)
end
